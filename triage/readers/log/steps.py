"""Split a log into steps by the CI runner's markers, and record how each step ended.

A log without markers is one step.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from triage.core import search
from triage.core.patterns import Phrases
from triage.readers.error_text import shorten
from triage.readers.log.scan import StepScan

# The look-ahead lists the first and second bytes of all marks, to reject other lines quickly. Add
# those of a new mark to it.
_MARK = re.compile(
    rb"\n(?=[#PCERJUFDWB~$\xf0][#olxRupi~ \x9f])(?:"
    rb"(?P<header>\#\#\[group\]Run )"
    rb"|(?P<error>\#\#\[error\])"
    rb"|(?P<tolerated>\#\#\[end-action [^\n]*outcome=failure;conclusion=success)"
    rb"|(?P<section>\#\#\[section\]Starting: )"
    rb"|(?P<cleanup>Post job cleanup\.|Cleaning up orphan processes)"
    rb"|(?P<name>Complete job name: )"
    rb'|(?P<gitlab>Executing "step_script")'
    rb"|(?P<travis>(?:Worker|Build system) information(?![^\n]))"
    rb"|(?P<command>\$ )"
    rb"|(?P<epilogue>Running after_script|Uploading artifacts for failed job"
    rb"|Cleaning up (?:project directory|file based)|~~~ Running [^\n]* pre-exit hook)"
    rb"|(?P<red>ERROR: Job failed|\xf0\x9f\x9a\xa8 Error: |Finished: (?:FAILURE|ABORTED)"
    rb"|Done\. Your build exited with [1-9]|Exited with code exit status [1-9])"
    rb"|(?P<green>Job succeeded|Finished: SUCCESS|Done\. Your build exited with 0)"
    rb")"
)
# A command's output may lack its last line break, so Travis's words can start anywhere in a line.
_TRAVIS_MARK = re.compile(
    rb"\n(?:(?P<command>\[command\])"
    rb'|(?P<exit>[^\n]*" (?:failed and )?exited with (?P<code>\d++)(?: during .*)?\.(?![^\n]))'
    rb'|(?P<quote>The command ")'
    rb"|(?P<done>[^\n]*Done\. Your build exited with (?P<status>\d++))"
    rb"|(?P<red>No output has been received in the last|The job exceeded the maximum))"
)
_GROUP_EDGE = re.compile(rb"\n##\[(?:end)?group\]")
_HEADER_FIELDS = re.compile(rb"\nshell: |\A(?:\nwith:|\nenv:|\Z)")
_MAX_HEADER_BYTES = 1 << 20
_MAX_ERRORS = 20

# The runner ends a step with one of these. A script can print other `##[error]` lines and pass.
_STEP_END = Phrases(
    r"^Process completed with exit code|^(Bash|Cmd\.exe|PowerShell|Script) (exited|failed) with",
    r"^(The operation|A task) was cancell?ed|^The action .*has timed out",
)
# Errors of the runner itself, which fail even a script step.
_RUNNER_ERROR = Phrases(
    r"^The (runner has received|job .*exceeded|template is not|process .* failed)",
    r"^(An error occurred trying|Unable to process|Can't find '|Error when evaluating|System\.)",
    r"^(No space left|Executing the custom container|Docker .*fail|Failed to initialize)",
    r"^\S+: command not found|lost communication with the server",
)


@dataclass(slots=True)
class LogStep:
    scan: StepScan
    title: str | None = None
    script: str = ""
    variables: str = ""
    """What the step's header lists after its script: the shell, inputs and environment."""
    is_script: bool = False
    """It is a `run:` step or a shell command, as opposed to an action."""
    is_cleanup: bool = False
    """It is a post-job step, or what the runner printed after a step's exit code."""
    errors: deque[tuple[int, str]] = field(default_factory=lambda: deque(maxlen=_MAX_ERRORS))
    """The runner's last error lines, with their numbers."""
    failed: bool = False
    tolerated: bool = False
    """The runner reported that it failed under `continue-on-error`."""
    unfinished: bool = False
    """The log ends inside the step, so only its output can show whether it failed."""


class StepSplitter:
    """Splits one log. `job_name` and `reached_cleanup` are final once `split` is exhausted."""

    def __init__(self, first_number: int = 1) -> None:
        self.job_name: str | None = None
        self.reached_cleanup = False
        self._number = first_number
        self._step = LogStep(StepScan(first_number))
        self._previous = self._step
        self._closed: list[LogStep] = []
        self._skipping_output = False
        self._one_step_per_command = False
        self._marks = _MARK
        self._a_command_failed = False

    def split(self, chunks: Iterable[bytes]) -> Iterator[LogStep]:
        """Yield each step as soon as it has ended. `chunks` come from `clean_chunks`."""
        held = b""
        for chunk in chunks:
            held = self._read(held + chunk, more_to_come=True)
            yield from self._closed
            self._closed.clear()
        self._read(held, more_to_come=False)
        self._step.unfinished = not (self._step.failed or self.reached_cleanup)
        yield from (*self._closed, self._step)

    def _read(self, text: bytes, more_to_come: bool) -> bytes:
        """Feed the text to its steps. Return an incomplete step header, to be read again."""
        done = position = 0
        while mark := self._marks.search(text, position):
            line_end = text.find(b"\n", mark.end())
            position = line_end = len(text) if line_end < 0 else line_end
            self._feed(text[done : mark.start()])
            done = mark.start()
            if mark.lastgroup == "header":
                edge = _GROUP_EDGE.search(text, line_end, line_end + _MAX_HEADER_BYTES)
                if not edge and more_to_come and len(text) - line_end < _MAX_HEADER_BYTES:
                    return text[done:]
                body = text[line_end : edge.start() if edge else line_end + _MAX_HEADER_BYTES]
                # A program can open a group called "Run ..." too, and that holds real output.
                if _HEADER_FIELDS.search(body):
                    position = edge.start() if edge else len(text)
                    self._number += search.count(text, b"\n", done, position)
                    self._open_header(_decode(text[mark.end() : line_end]), body)
                    done = position
            elif mark.re is _TRAVIS_MARK:
                self._on_travis_mark(mark, text[done:line_end])
                done = line_end
            else:
                self._on_mark(mark, text[done:line_end])
                done = line_end
        self._feed(text[done:])
        return b""

    def _open_header(self, title: str, body: bytes) -> None:
        script, shell, variables = body.partition(b"\nshell: ")
        # Container hooks announce themselves in the middle of the step that they run.
        if title.startswith("'") and title.endswith(".js'") and not self._step.errors:
            self._step.scan = StepScan(self._number)
        else:
            self._open(title)
            self._step.script, self._step.is_script = _decode(script), bool(shell)
            self._step.variables = variables.decode(errors="replace")

    def _on_mark(self, mark: re.Match[bytes], line: bytes) -> None:
        kind = mark.lastgroup
        rest = _decode(line[len(mark[0]) :])
        if kind == "section" or (kind == "command" and self._one_step_per_command):
            if not self._skipping_output:
                self._open(rest)
                self._step.is_script = True
        elif kind == "cleanup":
            self.reached_cleanup = True
            self._open(_decode(line), is_cleanup=True)
        elif kind == "epilogue":
            self._skipping_output = True
        elif kind == "green":
            self.reached_cleanup = True
        elif kind == "gitlab":
            self._one_step_per_command = True
        elif kind == "travis" and self._step.title is None:
            self._marks = _TRAVIS_MARK
        elif kind == "name":
            self.job_name = rest
        elif kind == "tolerated":
            (self._step if self._step.errors else self._previous).tolerated = True
        number = self._number
        self._feed(line)
        if kind == "error":
            self._on_error(number, rest)
        elif kind == "red":
            self._fail(number, _decode(line))

    def _on_travis_mark(self, mark: re.Match[bytes], line: bytes) -> None:
        """Travis goes on after a failed command, and gives no exit code for `after_failure`."""
        kind, number, message = mark.lastgroup, self._number, _decode(line)
        quoted = f'The command "{self._step.title}'
        if kind == "command":
            command = line[len(mark[0]) :]
            self._open(_decode(command), is_cleanup=self._a_command_failed)
            self._step.is_script = True
            line = b"\n$ " + command
        elif kind == "quote" and message == quoted:
            # The exit code follows the other lines of the command, which are not output.
            self._skipping_output = True
        elif kind == "exit" and self._skipping_output:
            message = quoted + ' …"' + message.rpartition('"')[2]
        self._feed(line)
        if kind == "exit":
            if int(mark["code"]):
                self._fail(number, message)
                self._a_command_failed, self._step.is_cleanup = True, False
            self._open(None, is_cleanup=self._a_command_failed)
        elif kind == "done":
            self.reached_cleanup = True
            if int(mark["status"]) and not self._a_command_failed:
                self._fail(number, message)
        elif kind == "red":
            self._fail(number, message)

    def _fail(self, number: int, message: str) -> None:
        self._step.errors.append((number, message))
        self._step.failed = self._skipping_output = True

    def _on_error(self, number: int, message: str) -> None:
        step = self._step
        step.errors.append((number, message))
        if _STEP_END.found_in(message):
            step.failed = True
            self._open(step.title, is_cleanup=True)
        elif not step.is_script or _RUNNER_ERROR.found_in(message):
            step.failed = True

    def _open(self, title: str | None, is_cleanup: bool = False) -> None:
        self._closed.append(self._step)
        self._previous = self._step
        self._step = LogStep(StepScan(self._number), title, is_cleanup=is_cleanup)
        self._skipping_output = False

    def _feed(self, lines: bytes) -> None:
        if self._skipping_output:
            self._number += search.count(lines, b"\n")
        elif lines:
            self._number += self._step.scan.feed(lines)


def _decode(text: bytes) -> str:
    return shorten(text.decode(errors="replace").strip())
