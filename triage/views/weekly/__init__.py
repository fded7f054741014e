"""Compute the weekly report from the stored history. Start at `build.py`."""
