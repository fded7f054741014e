"""Run the App's tasks for one repository with a token, and then stop. This is `triage run`."""
