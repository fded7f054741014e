"""Infer what a wrapper puts in front of a step's lines, such as a time, a rank or a service's name.

A few lines of each step are tried. A time or a label counts as a prefix when the lines around it
show that it carries another program's output.
"""

import re
from collections.abc import Iterator

from triage.core import search

STEP_HEADER = b"\n##[group]Run "
# These cannot be anything else, so they are removed without evidence, even from a single line.
_KNOWN_PREFIX = (
    rb"(?:2\d{3}-\d\d-\d\dT\d\d:\d\d:[\d.]++Z(?: \d\d[OE](?:[ +]|\b)| |)"  # GitLab, Docker
    rb"|\[(?:rank|default)\d++\]: ?"  # torchrun
    rb"|\([\w:. -]{1,60} pid=\d++[^()\n]{0,60}\) ?"  # vLLM, Ray
    rb"|\#\d++ \d++\.\d++(?: |(?![^\r\n]))"  # BuildKit
    rb"|\[\d++,\d++\]<std(?:out|err)>: ?"  # mpirun
    rb"|\[(?:\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\d(?:\.\d++)?Z?\] ?"  # Buildkite, Jenkins
    rb")"
)
# `re` rejects a line fastest when it looks at the first character before it tries any alternative.
KNOWN_PREFIXES = rb"(?=[2\[(#])%b++" % _KNOWN_PREFIX

_MONTH = rb"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = (
    rb"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? ++)?"
    rb"(?:\d{1,4}[-/. ](?:\d\d?|%b)[-/. ]\d{1,4}[T ,]++|\d\d-\d\d |%b ++\d\d?,? (?:\d{4} )?)?"
) % (_MONTH, _MONTH)
_CLOCK = (
    rb"\d\d:\d\d:\d\d(?:[.,]\d++)?(?: [AP]M)?(?:Z| ?[+-]\d\d:?\d\d)?"
    rb"(?: (?:UTC|GMT|[CEW]ES?T|[CEMP][SD]T|[BIJK]ST)\b)?(?: 20\d\d\b(?!-))?"
)
# Fields that are a wrapper's by their shape, whatever their values.
_SHAPES = {
    "time": rb"(?:\[?%b%b\]?(?::| \|)?|\[ *+\d++\.\d{3,9}s?\]|\d{10}\.\d++)" % (_DATE, _CLOCK),
    "rank": rb" {0,3}\d{1,5}:",  # srun --label
    "index": rb"\[\d{1,3}\]",  # mpiexec -l, concurrently
    "service": rb"[A-Za-z][\w.-]{0,60}[-_.]\d++ ++\|",  # Compose, Foreman
    "step": rb'[A-Z]\w++ \#\d++(?: - "[^"\n]{1,60}")?:',  # Cloud Build
    "process": rb"[\w.-]++ [\w./-]++\[\d++\]:",  # syslog, after the time
    "stream": rb"std(?:out|err) [FP]",  # Kubernetes' log files, after the time
}
_BARS = (b"|", "│".encode())
# Any other words before a separator, or a separator alone, as `act` and Nix print.
_LABEL = (
    rb"[|>]|\xe2\x94\x82|\([\w .:-]{1,40}\)"
    rb"|[^\s:|>\]]{1,60}+[^\n]{0,60}?(?:[:|>\]]|\xe2\x94\x82)"
)
_FIELD_END = rb"(?![^ \n])"
_FIELD = re.compile(
    rb"\n(?:%b|(?P<label>%b))%b"
    % (b"|".join(b"(?P<%b>%b)" % (k.encode(), v) for k, v in _SHAPES.items()), _LABEL, _FIELD_END)
)
# Labels that a program prints as part of its message: levels, results, files and test ids.
_CONTENT = re.compile(
    rb"(?i)err|warn|info|debug|trace|fatal|exception|fail|\bpass|\bnot(?:e|ice)\b|\bok\b|\bhint\b"
    rb"|^remote:|^[E>+$#] |::|\.[a-z]{1,5}[:(]|^\[(?: |[-=]++\]|gw\d|Pipeline)"
)
# Lines that tools print from the first column, so that anything before them is a wrapper's.
_STARTS_A_LINE = re.compile(
    rb'Traceback \(most|  File "|={7}|-{70}|Ran \d++ test|\[ RUN |=== RUN|--- FAIL'
    rb"|running \d++ test|test \S++ \.\.\. |\S++::\S++ PASSED|\S+:\d++:\d++: error"
    rb"|Collecting \S|\[INFO\] ---"
)
_CTEST = re.compile(rb"\n(?:\d++: Test command: | *+Start ++\d++: | *+[\d/]++ Test ++\#)")
_RUNNER_LINES = (b"##[", b"Cleaning up orphan processes")
# A time with a level after it is the program's own logger. Build tools print `[INFO]` and
# `ERROR:` without one.
_LOG_LEVEL = re.compile(
    rb"(?! ++\[?[A-Z]++[\]:](?! \[))[^\n\d]{0,40}?\b(?:TRACE|DEBUG|INFO|WARN|ERROR)"
)
_INDENTED_TEST_RUN = re.compile(
    rb"\n( {1,16}+|\t)(?:=++ (?:short test summary|\d++ (?:passed|failed))|\d++ failed.* in \d"
    rb"|Ran \d++ test|\[={10}\]|test result: |(?:FAIL|ok  )\t|[^\s:]++::\S++ PASSED)"
)
_NAME = re.compile(rb"\[\S+\]|\S++ ++\||[\w.-]+-\d++:")
_INDENT = re.compile(rb"\n( {1,16}+|\t)")
_NOT_INDENTED = re.compile(rb"\n(?![ \t\n]|\Z|\#\#\[|Cleaning up orphan)")
_DIGITS = re.compile(rb"\d++")

_MAX_STACKED = 4
# Each new label costs a millisecond to compile, so a log cannot be allowed any number of them.
_MAX_SHAPES = 500
_BYTES_BETWEEN_PROBES = 32 << 10
_SAMPLE_BYTES = 1200
"""How much on each side of a probed line is read."""
_MIN_LINES = 3
_MOST = 0.8


class PrefixRemover:
    """Removes the prefixes of one log, whose cleaned blocks it is given in order."""

    def __init__(self) -> None:
        self._prefixes: list[re.Pattern[bytes]] = []
        """The current step's prefixes, outermost first."""
        self._is_ctest = False
        self._is_new_step = True
        self._shapes_seen: set[bytes] = set()

    def remove(self, block: bytes) -> bytes:
        pieces: list[bytes] = []
        done = 0
        for start, end, is_new_step in _outputs(block):
            if is_new_step:
                self._prefixes, self._is_ctest, self._is_new_step = [], False, True
            if start < end and (self._prefixes or self._infer(block, start, end)):
                pieces += (block[done:start], self._without_prefixes(block[start:end]))
                done = end
            self._is_new_step = False
        return b"".join([*pieces, block[done:]]) if pieces else block

    def _without_prefixes(self, output: bytes) -> bytes:
        for prefix in self._prefixes.copy():
            output, count = prefix.subn(b"\n", output)
            if not count:
                self._prefixes.remove(prefix)
        while len(self._prefixes) < _MAX_STACKED and self._infer(output, 0, len(output)):
            output = self._prefixes[-1].sub(b"\n", output)
        return output

    def _infer(self, text: bytes, start: int, end: int) -> bool:
        """Add the outermost prefix of `text[start:end]` to the step's, if it has one."""
        if not (probes := _probes(text, start, end)):
            return False
        by_shape: dict[bytes, list[re.Match[bytes]]] = {}
        for probe in probes:
            if (field := _FIELD.match(text, probe, end)) and (shape := _shape(field, start, end)):
                by_shape.setdefault(shape, []).append(field)
        services = sum(fields[0].lastgroup == "service" for fields in by_shape.values())
        for shape, fields in by_shape.items():
            is_usual = 2 * len(fields) > len(probes) and services <= 1
            sampled = fields[:1] + fields[1:][-2:]
            if not any(_is_prefix(each, start, end, is_usual) for each in sampled):
                continue
            # The numbers of `ctest -V` stay, since they tell the output of parallel tests apart.
            is_rank = fields[0].lastgroup == "rank"
            if is_rank and (self._is_ctest or _CTEST.search(text, start, end)):
                self._is_ctest = True
            elif shape in self._shapes_seen or len(self._shapes_seen) < _MAX_SHAPES:
                self._shapes_seen.add(shape)
                return self._add(_with_gap(shape, text, start, end))
        indent = _indentation(text, probes, start, end, self._is_new_step)
        return bool(indent) and self._add(indent)

    def _add(self, pattern: bytes) -> bool:
        self._prefixes.append(re.compile(rb"\n%b%b*+" % (pattern, _KNOWN_PREFIX)))
        return True


def _outputs(block: bytes) -> Iterator[tuple[int, int, bool]]:
    """Yield where each step's output starts and ends, and whether the step starts in this block."""
    start, is_new_step = 0, False
    while (header := search.find(block, STEP_HEADER, start)) >= 0:
        yield start, header, is_new_step
        start, is_new_step = block.find(b"\n##[endgroup]", header), True
        if start < 0:
            return
    if (cleanup := search.find(block, b"\nPost job cleanup.", start)) >= 0:
        yield start, cleanup, is_new_step
        start, is_new_step = cleanup, True
    yield start, len(block), is_new_step


def _probes(text: bytes, start: int, end: int) -> list[int]:
    """Return the starts of a few lines, spread evenly and near both ends."""
    size = end - start
    stride = min(_BYTES_BETWEEN_PROBES, size // 3 + 1)
    near_ends = (min(end, start + 300), max(start, end - 1500), max(start, end - 300))
    offsets = (*range(start + stride, end, stride), *near_ends)
    # A step that passed matters only for the tests that it lists, which come near its end.
    if text.startswith(STEP_HEADER, end) and search.find(text, b"##[error]", start, end) < 0:
        offsets = near_ends[1:]
    lines = {text.rfind(b"\n", start, offset) for offset in offsets}
    return sorted(at for at in lines if at >= 0 and not text.startswith(_RUNNER_LINES, at + 1))


def _lines(text: bytes, low: int, high: int, end: int) -> list[bytes]:
    """Return the non-empty lines of output that start between `low` and `high`."""
    lines = text[low : min(end, high + 200)].split(b"\n")[1 : text.count(b"\n", low, high) + 1]
    return [b"\n" + line for line in lines if line and not line.startswith(_RUNNER_LINES)]


def _shape(field: re.Match[bytes], start: int, end: int) -> bytes | None:
    """Return a pattern for all values of this field, or None if it is part of a message."""
    kind, text = str(field.lastgroup), field.string
    if kind == "time" and _LOG_LEVEL.match(text, field.end()):
        return None
    if kind == "label":
        low, high = max(start, field.start() - _SAMPLE_BYTES), min(end, field.end() + _SAMPLE_BYTES)
        if text.count(field[0], low, high) < _MIN_LINES or _CONTENT.search(field[kind]):
            return None
    # Each service is judged by itself: a database's lines must not pass for the tests' own.
    if kind in ("label", "service"):
        return _DIGITS.sub(rb"\\d++", re.escape(field[kind]))
    return _SHAPES[kind]


def _is_prefix(field: re.Match[bytes], start: int, end: int, is_usual: bool) -> bool:
    """Return whether the lines around `field` show it to be a wrapper's.

    `is_usual` says that most of the step's probed lines have it too.
    """
    kind, at = field.lastgroup, field.start()
    lines = _lines(field.string, max(start, at - _SAMPLE_BYTES), min(end, at + _SAMPLE_BYTES), end)
    if kind == "label" or (kind == "service" and not is_usual):
        rests = [line[len(field[0]) :] for line in lines if line.startswith(field[0])]
    else:
        fields = [each for each in map(_FIELD.match, lines) if each and each.lastgroup == kind]
        rests = [each.string[each.end() :] for each in fields]
        # Numbered lines each have a value of their own.
        if kind != "time" and len({each[0] for each in fields}) > max(1, len(fields) // 2):
            return False
    if any(field[0].endswith(bar) and all(b" " + bar in rest for rest in rests) for bar in _BARS):
        return False  # The first column of a table.
    gap = min((len(rest) - len(rest.lstrip(b" ")) for rest in rests if rest), default=1)
    if len(rests) >= _MIN_LINES and any(_STARTS_A_LINE.match(rest, gap) for rest in rests):
        return True
    if not (is_usual and len(rests) >= _MOST * len(lines)):
        return False
    if kind != "label" or _NAME.fullmatch(field[kind]):
        return True
    # Programs start their messages with `name:` too, but not blank or indented lines.
    return any(not rest[gap : gap + 2].strip() for rest in rests)


def _with_gap(pattern: bytes, text: bytes, start: int, end: int) -> bytes:
    """Extend the pattern by the spaces that every line has after it."""
    for width in range(1, 9):
        if re.compile(rb"\n(?>%b) {%d}[^ \n]" % (pattern, width)).search(text, start, end):
            return rb"%b%b {0,%d}" % (pattern, _FIELD_END, width)
    return pattern + _FIELD_END + b" ?"


def _indentation(text: bytes, probes: list[int], start: int, end: int, is_new_step: bool) -> bytes:
    """Return the indentation that a wrapper gave to the step's output, if any."""
    if 2 * sum(text.startswith((b"\n ", b"\n\t"), at) for at in probes) <= len(probes):
        return b""
    if is_new_step and not _NOT_INDENTED.search(text, start, end):
        return min(_INDENT.findall(text, start, end), key=len, default=b"")
    # Tools indent what they quote, too. Beside other lines, only a test runner's output is moved.
    report = _INDENTED_TEST_RUN.search(text, max(start, end - 4 * _SAMPLE_BYTES), end)
    if not report:
        return b""
    low, high = report.start() - _SAMPLE_BYTES, report.end() + _SAMPLE_BYTES
    lines = _lines(text, max(start, low), min(end, high), end)
    is_usual = sum(line.startswith(report[1], 1) for line in lines) >= _MOST * len(lines)
    return report[1] if is_usual else b""
