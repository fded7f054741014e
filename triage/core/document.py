"""What sources hand to readers: files as clean streams, grouped by job."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Document:
    """One file, which can be read any number of times without being held in memory."""

    name: str
    chunks: Callable[[], Iterator[bytes]]
    """The content in pieces of up to about 1 MB, cut anywhere. The first may be small.

    It is unpacked, and UTF-16 and UTF-32 are turned into UTF-8; other bytes are as found.
    Raises InputError for content that is damaged or past a limit.
    """
    first_line: int = 1
    """Where it starts in the file that the user gave, for a file that holds several jobs."""

    def head(self, size: int = 8192) -> bytes:
        head = b""
        for chunk in self.chunks():
            head += chunk[: size - len(head)]
            if len(head) == size:
                break
        return head


@dataclass(slots=True)
class JobFiles:
    """The files of one job."""

    name: str | None = None
    log: Document | None = None
    artifacts: list[Document] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
