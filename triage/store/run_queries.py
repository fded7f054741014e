from triage.store.runs import has_run_since, unread_runs  # FORWARD

__all__ = ["has_run_since", "unread_runs"]  # FORWARD
