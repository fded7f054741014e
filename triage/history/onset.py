from triage.history.environment_changes import add_environment_changes as add_shifts  # FORWARD

__all__ = ["add_shifts"]  # FORWARD
