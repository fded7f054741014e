"""Runs commands in the user's checkout, and reads and edits its files."""
