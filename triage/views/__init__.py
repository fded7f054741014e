"""What to tell people, as data that is read from the store. `triage.render` words it."""
