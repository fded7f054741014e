"""Recognise a failure when it happens again, and group its occurrences into clusters."""
