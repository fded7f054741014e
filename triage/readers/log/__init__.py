"""Read job logs: `clean` the text, split it into `steps`, and `scan` each for known `formats`."""
