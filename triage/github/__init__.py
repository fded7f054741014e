"""The client for GitHub's REST API. No other package imports PyGithub."""
