from triage.environment.matrix import platforms as platforms  # FORWARD
