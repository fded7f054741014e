from triage.history.record import replace_files as amend  # FORWARD

__all__ = ["amend"]  # FORWARD
