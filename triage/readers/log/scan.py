"""Run the formats over a step's output.

RE2 searches for all of their patterns at once, so Python only sees the few lines that match.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache

import re2

from triage.core import search
from triage.core.patterns import Pattern
from triage.core.redact import mask_private_keys
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats import FORMATS
from triage.readers.log.formats.base import LogFormat
from triage.readers.log.formats.seeds import Seeds
from triage.readers.log.matches import LogMatch, MatchRole

# A step's output is buffered until it ends or fills the window. The other two sizes are how many
# bytes after and before a line a format can rely on being in the buffer.
_WINDOW = 16 << 20
_LOOK_AHEAD = 4 << 20
_LOOK_BEHIND = 1 << 20
_MAX_MATCHES_PER_ROLE = 4000
_COMMAND_ECHOES = ("+ ", "++ ", "+++ ", "$ ", "[command]")
_LINE_START = r"^(?:##\[error\])?[ \t]*"


class _Triggers:
    """The formats' patterns, compiled: `finder` finds a line, and `owners` its `handlers`."""

    def __init__(self, tests_only: bool) -> None:
        self.handlers: list[tuple[type[LogFormat], Callable[..., object], Pattern]] = [
            (format_, method, Pattern(source))
            for format_ in FORMATS
            if format_.reports_tests or not tests_only
            for method in vars(format_).values()
            for source in getattr(method, "triggers", ())
        ]
        sources = [pattern.source for _, _, pattern in self.handlers]
        anchored = "|".join(f"(?:{source[1:]})" for source in sources if source[0] == "^")
        floating = [f"(?:{source})" for source in sources if source[0] != "^"]
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.never_nl = options.never_capture = True
        options.max_mem = 96 << 20
        everything = "|".join([f"{_LINE_START}(?:{anchored})", *floating])
        # Matched from where the search starts, RE2 needs no second automaton to run backwards.
        self.finder = re2.compile(rf"(?m)\C*?(?:{everything})".encode(), options)
        self.owners = re2.Set.SearchSet(options)
        for source in sources:
            self.owners.Add(source.encode())
        self.owners.Compile()


_triggers = cache(_Triggers)


class StepScan:
    """Collects the matches in one step's output, in bounded memory."""

    def __init__(self, first_number: int) -> None:
        self.matches: list[LogMatch] = []
        self.text = b""
        """The buffered output. After `finish`, it holds at least the step's last megabyte."""
        self._pieces: list[bytes] = []
        self._size = 0
        self._position = 0
        self._number = self._end_number = first_number
        self._formats: dict[type[LogFormat], LogFormat] = {}

    def feed(self, lines: bytes) -> int:
        """Add lines to the output, and return how many they are."""
        self._end_number += (count := search.count(lines, b"\n"))
        self._pieces.append(lines)
        self._size += len(lines)
        if self._size >= _WINDOW:
            self._gather()
            self._run(self.text.rfind(b"\n", 0, len(self.text) - _LOOK_AHEAD), tests_only=False)
            keep = max(0, self.text.rfind(b"\n", 0, max(0, self._position - _LOOK_BEHIND)))
            self.text, self._position = self.text[keep:], self._position - keep
        return count

    def finish(self, tests_only: bool) -> None:
        """Scan the rest of the output. `tests_only` skips the formats that report no tests."""
        self._gather()
        self._run(len(self.text), tests_only)
        for format_ in self._formats.values():
            format_.finish()
        self.matches.sort(key=lambda match: match.first_line)

    def add_seeds(self, of_step: dict[str, str]) -> None:
        """After `finish`, give the failed tests the seeds that were printed, or else these."""
        printed = self._formats.get(Seeds)
        (printed if isinstance(printed, Seeds) else Seeds(self.matches)).add_to_tests(of_step)

    def release(self) -> None:
        """Free the output and the matches."""
        self.text, self.matches = b"", []

    @property
    def last_number(self) -> int:
        return self._number - 1

    def _gather(self) -> None:
        # Formats keep single lines, and a line of a private key cannot be recognised alone.
        self.text += mask_private_keys(b"".join(self._pieces))
        self._pieces, self._size = [], 0

    def _run(self, stop: int, tests_only: bool) -> None:
        text = self.text
        while self._position < stop:
            triggers = _triggers(tests_only)
            hit = triggers.finder.match(text, self._position, stop)
            start = text.rfind(b"\n", self._position, hit.end()) if hit else stop
            if start == len(text):
                self._number = self._end_number
            else:
                self._number += search.count(text, b"\n", self._position, start)
            self._position = start
            if hit:
                end = text.find(b"\n", hit.end())
                cursor = LogCursor(text, start, len(text) if end < 0 else end, self._number)
                self._dispatch(cursor, triggers)
                self._position, self._number = cursor.end, cursor.last_number + 1
        self._drop_excess_matches()

    def _dispatch(self, cursor: LogCursor, triggers: _Triggers) -> None:
        is_command = cursor.line.startswith(_COMMAND_ECHOES)
        line = cursor.line.lstrip()
        for index in sorted(triggers.owners.Match(line.encode()) or ()):
            format_, method, pattern = triggers.handlers[index]
            if (is_command and not format_.reads_commands) or not (match := pattern.search(line)):
                continue
            if format_ not in self._formats:
                self._formats[format_] = format_(self.matches)
            if method(self._formats[format_], match, cursor) is not False:
                return

    def _drop_excess_matches(self) -> None:
        """Keep all tests, and the first and last matches of other roles, to bound memory."""
        if len(self.matches) <= _MAX_MATCHES_PER_ROLE:
            return
        counts = Counter(match.role for match in self.matches)
        if all(n <= _MAX_MATCHES_PER_ROLE or role is MatchRole.TEST for role, n in counts.items()):
            return
        seen: Counter[MatchRole] = Counter()
        kept = []
        for match in self.matches:
            seen[match.role] += 1
            from_an_end = min(seen[match.role], counts[match.role] - seen[match.role])
            if match.role is MatchRole.TEST or from_an_end <= _MAX_MATCHES_PER_ROLE // 2:
                kept.append(match)
        self.matches[:] = kept
