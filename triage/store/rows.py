from triage.store.database import as_record  # FORWARD

__all__ = ["as_record"]  # FORWARD
