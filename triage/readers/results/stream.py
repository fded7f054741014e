"""Decodes and searches the text of a result file without holding all of it in memory."""

import codecs
import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

from triage.core.document import Document
from triage.core.failure import InputError
from triage.core.redact import mask_private_keys

MAX_BYTES = 1 << 30
LOOKAHEAD = 4096
"""A TextStream finds a match of up to this length even if it spans two chunks."""
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,60}m")
# A chunk may end in the middle of a CRLF or of a colour code.
_UNFINISHED = re.compile(r"(?:\r|\x1b(?:\[[0-9;]*)?)\Z")


def decode(document: Document, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the text in pieces, with LF line ends, and without BOMs, colour or no-break spaces.

    Private keys are masked, since readers keep single lines of the text.
    """
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    size = 0
    unfinished = ""
    for chunk in document.chunks():
        size += len(chunk)
        if size > MAX_BYTES:
            raise InputError(f"larger than the limit of {MAX_BYTES >> 20} MB for a result file")
        try:
            text = unfinished + decoder.decode(chunk)
        except UnicodeError as error:
            raise InputError(f"not valid text in its declared encoding, {encoding}") from error
        cut = _UNFINISHED.search(text[-64:])
        unfinished = cut[0] if cut else ""
        yield mask_private_keys(_normalise(text.removesuffix(unfinished)))
    yield _normalise(unfinished)


@lru_cache(maxsize=1)
def head_text(head: bytes) -> str:
    """Decode the start of a file. Cached, because each format's `recognises` asks for it."""
    return _normalise(head.decode("utf-8", "replace"))


def _normalise(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "")
    return _COLOUR.sub("", text).replace("\u00a0", " ")


class ClippedText:
    """Accumulates text, and keeps only its first and last `size` characters."""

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
        # Half of a secret would no longer be recognised, so no word is left cut in two. Nor
        # would a value without its name, so the tail starts with a whole line if one is near.
        head = head[: max(head.rfind(" "), head.rfind("\n"), 0)]
        tail = re.sub(r"\A(?:.{0,1000}(?=\n)|\S*)", "", tail[-self.size :])
        return f"{head}\n...\n{tail}"


class TextStream:
    """Matches patterns in text that arrives in pieces. It only moves forward."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._text = ""
        self._position = 0
        self._exhausted = False
        self.line = 1

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match at the current position, and move past the match if there is one."""
        while not self._exhausted and len(self._text) - self._position < LOOKAHEAD:
            self._refill()
        if match := pattern.match(self._text, self._position):
            self._move(match.end())
        return match

    def search(
        self, pattern: re.Pattern[str], skipped: ClippedText | None = None
    ) -> re.Match[str] | None:
        """Move past the next match, or to the end. The text before the match goes to `skipped`."""
        while True:
            match = pattern.search(self._text, self._position)
            # A match near the end of the buffer might turn out different with more text.
            safe_end = len(self._text) - (0 if self._exhausted else LOOKAHEAD)
            if match and match.start() <= safe_end:
                self._move(match.start(), skipped)
                self._move(match.end())
                return match
            self._move(max(safe_end, self._position), skipped)
            if self._exhausted:
                return None
            self._refill()

    def _move(self, to: int, skipped: ClippedText | None = None) -> None:
        if skipped:
            skipped.add(self._text[self._position : to])
        self.line += self._text.count("\n", self._position, to)
        self._position = to

    def _refill(self) -> None:
        piece = next(self._pieces, None)
        self._exhausted = piece is None
        self._text, self._position = self._text[self._position :] + (piece or ""), 0
