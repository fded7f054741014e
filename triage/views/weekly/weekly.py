from triage.views.weekly.build import weekly_report  # FORWARD

__all__ = ["weekly_report"]  # FORWARD
