"""Splits the output of `gh run view --log` into jobs. Its lines read `job<TAB>step<TAB>text`."""

import io
import re
from collections.abc import Iterator

from triage.core import search
from triage.core.clean_log import clean, with_line_feeds
from triage.core.document import Document, JobFiles
from triage.core.failure import InputError
from triage.inputs import limits
from triage.inputs.storage import CHUNK_BYTES, Spool
from triage.inputs.text import TIMESTAMP

# The job and step columns. A line that starts with a timestamp is from an ordinary log instead.
_COLUMNS = rb"(?!%b)[^\t\n]{1,1000}+\t[^\t\n]{0,1000}+\t" % TIMESTAMP
# A saved terminal session may have the command, or a notice from gh, above the output.
_START = re.compile(rb"(?:(?!%b).*\n){0,3}?%b%b " % (TIMESTAMP, _COLUMNS, TIMESTAMP))
# One match takes all the lines of a step, so that Python loops over steps and not over lines.
_STEP_LINES = re.compile(rb"(%b)(%b)?.*+(?:\n\1.*+)*+\n?" % (_COLUMNS, TIMESTAMP))
_LINES_WITHOUT_COLUMNS = re.compile(rb".*+(?:\n(?!%b).*+)*+\n?" % _COLUMNS)
_RUNNER_VERSION = b"Z Current runner version"
_JOB_START = re.compile(rb"%b Current runner version" % TIMESTAMP)


def is_gh_view(head: bytes) -> bool:
    return b"\t" in head and _START.match(head) is not None


def split_jobs(document: Document, spool: Spool) -> list[JobFiles]:
    """Copy each job's lines to the spool, without the job and step columns."""
    splitter = _JobSplitter(document.name, spool)
    is_mid_line = False
    for block in _blocks(with_line_feeds(document.chunks())):
        start = 0
        if is_mid_line:
            start = block.find(b"\n") + 1 or len(block)
            splitter.write(block[:start])
        splitter.feed(block, start)
        is_mid_line = not block.endswith(b"\n")
    splitter.end_job()
    return splitter.jobs


def _blocks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield blocks that end at a line break, except within a line longer than a chunk."""
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        end = data.rfind(b"\n") + 1
        if len(data) - end > CHUNK_BYTES:
            end = len(data)
        if end:
            yield data[:end]
        rest = data[end:]
    if rest:
        yield rest


def _job_starts(text: bytes) -> Iterator[int]:
    """Yield the offset of each "Current runner version" line, with which a job's log starts."""
    # A search for fixed text is ten times as fast as a pattern tried at each line.
    position = 0
    while (found := search.find(text, _RUNNER_VERSION, position)) >= 0:
        start = text.rfind(b"\n", 0, found) + 1
        if _JOB_START.match(text, start):
            yield start
        position = text.find(b"\n", found) + 1 or len(text)


class _JobSplitter:
    def __init__(self, file_name: str, spool: Spool) -> None:
        self.jobs: list[JobFiles] = []
        self._file_name = file_name
        self._spool = spool
        self._job_name: bytes | None = None
        self._job_has_lines = False
        self._start = spool.size
        self._first_line = self._next_line = 1

    def feed(self, block: bytes, position: int) -> None:
        while position < len(block):
            if match := _STEP_LINES.match(block, position):
                self._add_step(match[0], columns=match[1], timestamped=bool(match[2]))
            else:
                match = _LINES_WITHOUT_COLUMNS.match(block, position)
                assert match is not None
                self.write(match[0])
            position = match.end()

    def write(self, text: bytes) -> None:
        self._spool.append(text)
        self._next_line += search.count(text, b"\n")

    def end_job(self) -> None:
        if self._job_name is None or not self._job_has_lines:
            return
        if len(self.jobs) == limits.MAX_JOBS:
            raise InputError(f"too many jobs: the limit for one file is {limits.MAX_JOBS:,}")
        chunks = self._spool.range_from(self._start).chunks
        log = Document(self._file_name, chunks, self._first_line)
        self.jobs.append(JobFiles(self._job_name.decode(errors="replace"), log))
        self._start, self._first_line = self._spool.size, self._next_line
        self._job_has_lines = False

    def _add_step(self, lines: bytes, columns: bytes, timestamped: bool) -> None:
        job = clean(columns.partition(b"\t")[0])
        if job != self._job_name:
            if not timestamped and not re.search(rb"\t" + TIMESTAMP, lines):
                # These are not gh's columns, but output that has tabs, as that of `go test` does.
                self.write(lines)
                return
            self.end_job()
            self._job_name = job
        width = len(columns)
        text = b"".join([line[width:] for line in io.BytesIO(lines)])
        start = 0
        # Consecutive matrix jobs can share a name, so the job column is not enough to split them.
        for job_start in _job_starts(text):
            self._write_job_lines(text[start:job_start])
            self.end_job()
            start = job_start
        self._write_job_lines(text[start:])

    def _write_job_lines(self, text: bytes) -> None:
        if text:
            self.write(text)
            self._job_has_lines = True
