"""Explain a failed step by the CI runner's own lines: exit code, error, timeout or cancel."""

import re
from dataclasses import replace
from itertools import takewhile

from triage.core.failure import Failure, FailureKind
from triage.core.patterns import Phrases
from triage.readers.log.cursor import ERROR_MARK
from triage.readers.log.formats.base import excerpt_of
from triage.readers.log.formats.crashes import signal_of_exit_code
from triage.readers.log.steps import LogStep
from triage.readers.wording import error_lines, is_wrapper
from triage.reason.guards import FOLLOW_UP, shows_mistake
from triage.reason.infra_rules import InfraRules
from triage.reason.lines import LastLines

_TIMED_OUT = Phrases(
    r"has timed out after|exceeded the maximum execution time|execution took longer than",
    r"exit (code|status):? 124\b|^Final attempt failed\. Timeout",
)
_CANCELLED = Phrases(
    r"^(The operation|A task|The run|The job) was cancell?ed|received SIG(INT|TERM)",
    r"^Finished: ABORTED|Job failed: canceled|exit (code|status):? (130|143)\b",
    r"^The runner has received a shutdown|lost communication with|\(system failure\)",
)
# A gate is a step that fails because a job in `needs` did. The runner fills `needs.X.result`
# into its script before it echoes it.
_GATE = Phrases(
    r"\b(failure|cancelled)['\"]? *(==|!=|=|-ne|-eq) *['\"]?(success|failure|cancelled|skipped)\b",
    r"\"result\": \"(failure|cancelled)\"|^re-actors/alls-green",
)
_RUNS_A_PROGRAM = Phrases(r"(?m)^\s*(python3? \S+\.py|pytest|make|npm|cargo|(ba)?sh \S+\.sh|\./\w)")
_MAX_GATE_OUTPUT, _MAX_MESSAGE_LINES = 16 << 10, 60
_EXIT_CODE = re.compile(
    r"(?:exit code|with status|exit status|with code|exited with) '?(-?\d{1,10})\b"
)
_ENDS_MESSAGE = re.compile(r"##\[|\[command\]|\++ ")


def interruption(step: LogStep, rules: InfraRules) -> list[Failure]:
    """Return the runner's line that says why the step was stopped from outside, if it was."""
    stops: list[tuple[int, FailureKind, int, str]] = []  # The lowest first number wins.
    # xargs exits with 124, as `timeout` does, when a command that it ran exits with 255.
    xargs_failed = b": exited with status 255; aborting" in step.scan.text[-4096:]
    for number, text in step.errors:
        if _TIMED_OUT.found_in(text) and not (xargs_failed and "124" in text):
            stops.append((1, "timeout", number, text))
        elif _CANCELLED.found_in(text):
            is_infra = rules.excuses_line(text)
            stops.append((0, "other", number, text) if is_infra else (2, "cancelled", number, text))
    if not stops:
        return []
    _, kind, number, text = min(stops)
    return [Failure(text, kind, errors=(text,), excerpt=text, line_number=number)]


def with_runner_messages(
    step: LogStep, last_lines: LastLines, failures: list[Failure], rules: InfraRules
) -> list[Failure]:
    """Improve on failures that are only single lines with the runner's message and exit code."""
    if not _is_bare(failures):
        return failures
    # An action's final error message is preferred to the errors that it logged on the way.
    if message := _closing_message(step, last_lines):
        was_excused, start = any(map(rules.excuses, failures)), message.error_numbers[0]
        if not was_excused and rules.excuses(message):
            before = [each for each in failures if (each.line_number or 0) < start]
            failures = [*filter(shows_mistake, before), message]
        elif was_excused and not (rules.excuses(message) or is_wrapper(message.line)):
            failures = failures if any(map(FOLLOW_UP.found_in, message.errors)) else [message]
    failures = _with_exit_code(step, failures, rules)
    if _is_bare(failures) and _is_gate(step, failures[0]):
        return [replace(failures[0], kind="downstream"), *failures[1:]]
    return failures


def _closing_message(step: LogStep, last_lines: LastLines) -> Failure | None:
    """Return the `##[error]` message that ends the output. Only its first line is marked."""
    messages = [(number, text) for number, text in step.errors if not _EXIT_CODE.search(text)]
    number, text = messages[-1] if messages else (0, "")
    # A script may print on after an annotation, so there only a colon shows that it continues.
    if ERROR_MARK not in last_lines.raw.get(number, "") or (step.is_script and text[-1:] != ":"):
        return None
    later = [line[1:] for each, line in last_lines.raw.items() if each > number]
    body = list(takewhile(lambda line: not _ENDS_MESSAGE.match(line), later[:_MAX_MESSAGE_LINES]))
    # Nothing but the exit code may come after it.
    if len(later) > len(body) + 2 or not (errors := error_lines([text, *body], number)):
        return None
    numbers, lines = zip(*errors.items(), strict=True)
    excerpt = excerpt_of([text, *body]).strip()
    return Failure(
        lines[0], errors=lines, error_numbers=numbers, excerpt=excerpt, line_number=numbers[0]
    )


def _with_exit_code(step: LogStep, failures: list[Failure], rules: InfraRules) -> list[Failure]:
    """Use the exit code to explain a step that a signal killed, or that printed no error."""
    number, text = step.errors[-1]
    exit_line = Failure(text, "silent", errors=(text,), excerpt=text, line_number=number)
    code = _EXIT_CODE.search(text)
    signal = signal_of_exit_code(int(code[1])) if code else None
    if signal and not any(map(rules.excuses, failures)):
        crash = replace(exit_line, kind="crash", error_type=signal, details={"signal": signal})
        return [*filter(shows_mistake, failures), crash]
    return failures or [exit_line if is_wrapper(text) else replace(exit_line, kind="other")]


def _is_bare(failures: list[Failure]) -> bool:
    """Return whether these are only single lines, picked because no format matched."""
    return all(each.kind in ("other", "silent") and not each.error_type for each in failures)


def _is_gate(step: LogStep, failure: Failure) -> bool:
    """Return whether the step failed for another job's result, and not at work of its own."""
    if len(step.scan.text) > _MAX_GATE_OUTPUT or not _GATE.found_in(f"{step.title}\n{step.script}"):
        return False
    return failure.line in step.script or not _RUNS_A_PROGRAM.found_in(step.script)
