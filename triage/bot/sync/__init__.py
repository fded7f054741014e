"""Copies workflow runs, logs, artifacts and settings from GitHub into the store."""
