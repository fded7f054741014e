"""`triage classify --baseline`: judge a job beside the log of a green run."""
