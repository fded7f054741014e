"""The weekly report's lists of quarantine entries, as all its formats name them."""

from triage.views.weekly.report import QuarantinedTest, WeeklyReport


def quarantine_lists(report: WeeklyReport) -> list[tuple[str, str, list[QuarantinedTest]]]:
    """Return each list that has entries, after its name in JSON and its heading."""
    review = report.quarantine
    lists = [
        ("expired", "Quarantine has expired: renew or remove", review.expired),
        ("always_failing", "Quarantined, and now always failing: fix", review.always_failing),
        ("removable", "Quarantined, but passing long enough: remove", review.removable),
    ]
    return [each for each in lists if each[2]]
