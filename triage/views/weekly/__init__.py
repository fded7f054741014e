"""What the history adds up to: the figures of the weekly report."""
