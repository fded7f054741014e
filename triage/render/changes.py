from triage.render.words import what_changed as what_changed  # FORWARD
