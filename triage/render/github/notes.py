from triage.render.github.annotations import MAX_ANNOTATIONS as MOST  # FORWARD
from triage.render.github.annotations import Annotation  # FORWARD

__all__ = ["MOST", "Annotation"]  # FORWARD
