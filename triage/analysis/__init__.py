"""Turns the files of a job into failures with verdicts, without any history."""
