"""The GitHub App. The endpoint stores events; workers turn them into tasks, and do those."""
