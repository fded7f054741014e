from triage.views.issues.plan import DetailsLookup as Stories  # FORWARD
from triage.views.issues.problem import ProblemDetails  # FORWARD

__all__ = ["ProblemDetails", "Stories"]  # FORWARD
