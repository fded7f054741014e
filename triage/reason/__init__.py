"""Choose the lines that explain why a step failed. The entry point is `finder.ReasonFinder`."""
