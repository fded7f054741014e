"""Chooses the lines of a failed step that explain why it failed."""
