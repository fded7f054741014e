"""Read job logs: split them into `steps`, and `scan` each for known `formats`."""
