"""Find the errors that failed a step, and whether an infra error among them is the cause."""
