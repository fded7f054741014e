"""The input files that readers parse: each one as a stream of bytes, and grouped by job."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Document:
    """One file, which can be read any number of times without being held in memory."""

    name: str
    chunks: Callable[[], Iterator[bytes]]
    """Yields the content in pieces of up to about 1 MB, which may end in the middle of a line.

    The content is unpacked, and UTF-16 and UTF-32 are converted to UTF-8. Nothing else is changed.
    Raises InputError for content that is damaged or past a limit.
    """
    first_line: int = 1
    """The line at which it starts in the user's file, if that file holds several jobs."""

    def head(self, size: int = 8192) -> bytes:
        head = b""
        for chunk in self.chunks():
            head += chunk[: size - len(head)]
            if len(head) == size:
                break
        return head


@dataclass(slots=True)
class JobFiles:
    """The log and result files of one job, and the warnings from opening them."""

    name: str | None = None
    log: Document | None = None
    artifacts: list[Document] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
