"""Walks through a document's text in bounded memory."""

from __future__ import annotations

import codecs
import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

from triage.core.document import Document
from triage.core.failure import InputError

MAX_BYTES = 1 << 30
LOOKAHEAD = 4096
"""The longest text that a cursor's pattern is sure to match, wherever the chunks are cut."""
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,60}m")
# A chunk may end in the middle of a CRLF or of a colour code.
_UNFINISHED = re.compile(r"(?:\r|\x1b(?:\[[0-9;]*)?)\Z")


def decoded(document: Document, encoding: str = "utf-8") -> Iterator[str]:
    """The text in pieces, with plain line ends and spaces, and without BOMs and colour."""
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    size = 0
    held = ""
    for chunk in document.chunks():
        size += len(chunk)
        if size > MAX_BYTES:
            raise InputError(f"larger than the limit of {MAX_BYTES >> 20} MB for a result file")
        try:
            text = held + decoder.decode(chunk)
        except UnicodeError as error:
            raise InputError(f"not valid text in its declared encoding, {encoding}") from error
        cut = _UNFINISHED.search(text[-64:])
        held = cut[0] if cut else ""
        yield _plain(text.removesuffix(held))
    yield _plain(held)


@lru_cache(maxsize=1)
def head_text(head: bytes) -> str:
    return _plain(head.decode("utf-8", "replace"))


def _plain(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")
    return _COLOUR.sub("", text).replace("\u00a0", " ")


class Clip:
    """Collects text, and keeps only its first and last `size` characters."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._tail_length = 0
        self._length = 0

    def add(self, text: str) -> None:
        room = max(self.size - self._length, 0)
        self._length += len(text)
        if room and text:
            self._head.append(text[:room])
        if rest := text[room:]:
            self._tail.append(rest)
            self._tail_length += len(rest)
            while self._tail_length - len(self._tail[0]) >= self.size:
                self._tail_length -= len(self._tail.popleft())

    def text(self) -> str:
        head, tail = "".join(self._head), "".join(self._tail)
        if self._length <= 2 * self.size:
            return head + tail
        # Half of a secret would no longer be recognised, so no word is left cut in two.
        head = head[: max(head.rfind(" "), head.rfind("\n"), 0)]
        tail = re.sub(r"\A\S*", "", tail[-self.size :])
        return f"{head}\n...\n{tail}"


class Cursor:
    """A position in a stream of text, which only moves forward."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._text = ""
        self._at = 0
        self._exhausted = False
        self.line = 1

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Step over the pattern, if it comes next."""
        while not self._exhausted and len(self._text) - self._at < LOOKAHEAD:
            self._refill()
        if match := pattern.match(self._text, self._at):
            self._move(match.end())
        return match

    def seek(self, pattern: re.Pattern[str], passed: Clip | None = None) -> re.Match[str] | None:
        """Step past the next match, or to the end. The text on the way goes to `passed`."""
        while True:
            match = pattern.search(self._text, self._at)
            settled = len(self._text) - (0 if self._exhausted else LOOKAHEAD)
            if match and match.start() <= settled:
                self._move(match.start(), passed)
                self._move(match.end())
                return match
            self._move(max(settled, self._at), passed)
            if self._exhausted:
                return None
            self._refill()

    def _move(self, to: int, passed: Clip | None = None) -> None:
        if passed:
            passed.add(self._text[self._at : to])
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _refill(self) -> None:
        piece = next(self._pieces, None)
        self._exhausted = piece is None
        self._text, self._at = self._text[self._at :] + (piece or ""), 0
