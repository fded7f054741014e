"""Records of `triage.store` and `triage.history` that renderers are given as they are.

`triage.render` imports them from here, because it may not import either of those packages.
"""

from triage.history.quarantine import ProvenFlake
from triage.history.reclassify import Reclassification
from triage.store.posted import IssueLink

__all__ = ["IssueLink", "ProvenFlake", "Reclassification"]
