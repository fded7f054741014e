"""Turns GitHub's events into tasks, and runs them: reading runs, posting comments and issues."""
