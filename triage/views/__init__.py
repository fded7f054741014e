"""The data that comments, issues, reports and commands show. `triage.render` turns it into text."""
