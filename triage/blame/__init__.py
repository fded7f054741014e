"""Decides whether the files that a change touches are related to a failure."""
