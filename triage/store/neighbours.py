from triage.store.related_jobs import RelatedJobs as Neighbours  # FORWARD

__all__ = ["Neighbours"]  # FORWARD
