"""A position in a log, from which a format's parser reads the surrounding lines."""

import re
from functools import cache

from triage.core import search
from triage.readers.error_text import MAX_LINE_CHARS, shorten

ERROR_MARK = "##[error]"
_MAX_BLOCK_BYTES = 4 << 20


def decode_lines(text: bytes) -> list[str]:
    """Decode cleaned text, in which each line starts with its line break, into lines."""
    decoded = text.decode(errors="replace").replace("\n" + ERROR_MARK, "\n")
    lines = decoded.split("\n")[1:]
    if len(decoded) > MAX_LINE_CHARS and max(map(len, lines)) > MAX_LINE_CHARS:
        return [shorten(line) for line in lines]
    return lines


@cache
def _next_lines_pattern(count: int) -> re.Pattern[bytes]:
    return re.compile(rb"(?:\n[^\n]*+){0,%d}+" % count)


class LogCursor:
    """Points at the line that a format's pattern matched.

    The `take` methods consume the following lines, so that no other format sees them.
    `lines_after` and `lines_before` only look.
    """

    __slots__ = ("data", "end", "last_number", "line", "number", "start")

    def __init__(self, data: bytes, start: int, end: int, number: int) -> None:
        self.data = data
        self.start = start
        """The offset of the line break before the line."""
        self.end = end
        """The offset of the line break after the last line that was taken."""
        self.number = self.last_number = number
        whole = data[start + 1 : end].decode(errors="replace")
        self.line = whole.removeprefix(ERROR_MARK).rstrip()

    @property
    def text(self) -> str:
        """The line without its indentation, shortened if it is very long."""
        return shorten(self.line.lstrip())

    @property
    def indent(self) -> int:
        return len(self.line) - len(self.line.lstrip())

    def lines_after(self, count: int) -> list[str]:
        return decode_lines(self.data[self.end : self._after(count)])

    def lines_before(self, count: int) -> list[str]:
        start = self.start
        for _ in range(count):
            start = max(0, self.data.rfind(b"\n", 0, start))
        return decode_lines(self.data[start : self.start])

    def take(self, count: int) -> list[str]:
        return decode_lines(self._advance(self._after(count)))

    def take_bytes_until(self, stop: re.Pattern[bytes], max_lines: int | None = None) -> bytes:
        """Consume up to the line break at which `stop` matches, but at most `max_lines`."""
        if max_lines:
            limit = self._after(max_lines)
        else:
            limit = self.data.find(b"\n", self.end + _MAX_BLOCK_BYTES)
        limit = len(self.data) if limit < 0 else limit
        found = stop.search(self.data, self.end, limit)
        return self._advance(found.start() if found else limit)

    def take_until(self, stop: re.Pattern[bytes], max_lines: int) -> list[str]:
        return decode_lines(self.take_bytes_until(stop, max_lines))

    def take_indented(self, max_lines: int) -> list[str]:
        """Consume the following lines that are blank or indented further than this one."""
        dedent = re.compile(rb"\n {0,%d}+[^\s]" % min(self.indent, 200))
        return self.take_until(dedent, max_lines)

    def _after(self, count: int) -> int:
        run = _next_lines_pattern(count).match(self.data, self.end)
        return run.end() if run else self.end

    def _advance(self, end: int) -> bytes:
        taken = self.data[self.end : end]
        self.end = end
        self.last_number += search.count(taken, b"\n")
        return taken
