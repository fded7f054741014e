"""One exception of a chain."""

from __future__ import annotations

from dataclasses import dataclass, field

from triage.core.failure import Frame


@dataclass(slots=True)
class Raised:
    type: str | None = None
    lines: list[str] = field(default_factory=list)
    """The line that names it, then the rest of its message."""
    index: int = 0
    """Where the first of those lines is in the text."""
    frames: list[Frame] = field(default_factory=list)
    while_handling: bool = False
    """It was raised while the one before it was handled, and does not claim it as its cause."""

    @property
    def name(self) -> str:
        return (self.type or "").rpartition(".")[2]

    @property
    def message(self) -> str:
        """The first line, without the type."""
        first = self.lines[0].strip()
        if self.type and (at := first.find(self.type)) >= 0:
            return first[at + len(self.type) :].lstrip(": ")
        return first
