"""Explain a failed step by the CI runner's own lines: exit code, error, timeout or cancel."""

import re
from dataclasses import replace

from triage.core.failure import Failure, FailureKind
from triage.core.patterns import Phrases
from triage.readers.log.cursor import decode_lines
from triage.readers.log.formats.crashes import signal_of_exit_code
from triage.readers.log.steps import LogStep
from triage.readers.wording import error_lines, is_wrapper
from triage.reason.guards import FOLLOW_UP, shows_mistake
from triage.reason.infra_rules import InfraRules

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
_MAX_GATE_OUTPUT = 16 << 10
_EXIT_CODE = re.compile(
    r"(?:exit code|with status|exit status|with code|exited with) '?(-?\d{1,10})\b"
)
_MESSAGE = re.compile(rb"(?:\n(?!\#\#\[|\[command\]|\++ )[^\n]*+){0,60}+")


def interruption(step: LogStep, rules: InfraRules) -> list[Failure]:
    """Return the runner's line that says why the step was stopped from outside, if it was."""
    stops: list[tuple[int, FailureKind, int, str]] = []  # The lowest first number wins.
    for number, text in step.errors:
        if _TIMED_OUT.found_in(text) and not _is_status_of_xargs(step, text):
            stops.append((1, "timeout", number, text))
        elif _CANCELLED.found_in(text):
            is_infra = rules.excuses_line(text)
            stops.append((0, "other", number, text) if is_infra else (2, "cancelled", number, text))
    if not stops:
        return []
    _, kind, number, text = min(stops)
    return [Failure(text, kind, errors=(text,), excerpt=text, line_number=number)]


def _is_status_of_xargs(step: LogStep, text: str) -> bool:
    """xargs exits with 124, as `timeout` does, when a command that it ran exits with 255."""
    return "124" in text and b": exited with status 255; aborting" in step.scan.text[-4096:]


def with_runner_messages(
    step: LogStep, failures: list[Failure], rules: InfraRules
) -> list[Failure]:
    """Improve on failures that are only single lines with the runner's message and exit code."""
    if not _is_bare(failures):
        return failures
    failures = _with_exit_code(step, _with_message(step, failures, rules), rules)
    if _is_bare(failures) and _is_gate(step, failures[0]):
        return [replace(failures[0], kind="downstream"), *failures[1:]]
    return failures


def _with_message(step: LogStep, failures: list[Failure], rules: InfraRules) -> list[Failure]:
    """Prefer an action's final error message to the errors that it logged on the way."""
    message = _closing_message(step)
    if message is None:
        return failures
    was_excused = any(rules.excuses(each) for each in failures)
    if rules.excuses(message):
        before = [each for each in failures if (each.line_number or 0) < message.error_numbers[0]]
        checks = [each for each in before if _is_failed_check(each, rules)]
        return failures if was_excused else [*checks, message]
    says_why = not (is_wrapper(message.line) or any(map(FOLLOW_UP.found_in, message.errors)))
    return [message] if says_why and was_excused else failures


def _closing_message(step: LogStep) -> Failure | None:
    """Return the last `##[error]` message. Only its first line is marked, and not its end."""
    messages = [(number, text) for number, text in step.errors if not _EXIT_CODE.search(text)]
    if not messages:
        return None
    number, text = messages[-1]
    # A script may print on after an annotation, so there only a colon shows that it continues.
    if step.is_script and not text.endswith(":"):
        return None
    output = step.scan.text
    start = output.rfind(b"\n##[error]" + text.encode())
    end = output.find(b"\n", start + 1)
    body = _MESSAGE.match(output, len(output) if end < 0 else end)
    if start < 0 or body is None:
        return None
    lines = [text, *decode_lines(body[0])]
    errors = error_lines(lines, number)
    # Nothing but the exit code may come after it.
    if not errors or step.scan.last_number - number > len(lines) + 1:
        return None
    return Failure(
        next(iter(errors.values())),
        errors=tuple(errors.values()),
        error_numbers=tuple(errors),
        excerpt="\n".join(lines[:12]).strip(),
        line_number=next(iter(errors)),
    )


def _with_exit_code(step: LogStep, failures: list[Failure], rules: InfraRules) -> list[Failure]:
    """Use the exit code to explain a step that a signal killed, or that printed no error."""
    number, text = step.errors[-1]
    exit_line = Failure(text, "silent", errors=(text,), excerpt=text, line_number=number)
    code = _EXIT_CODE.search(text)
    signal = signal_of_exit_code(int(code[1])) if code else None
    if signal and not any(rules.excuses(each) for each in failures):
        crash = replace(exit_line, kind="crash", error_type=signal, details={"signal": signal})
        return [*(each for each in failures if _is_failed_check(each, rules)), crash]
    return failures or [exit_line if is_wrapper(text) else replace(exit_line, kind="other")]


def _is_bare(failures: list[Failure]) -> bool:
    """Return whether these are only single lines, picked because no format matched."""
    return all(each.kind in ("other", "silent") and not each.error_type for each in failures)


def _is_failed_check(failure: Failure, rules: InfraRules) -> bool:
    return shows_mistake(failure) and not rules.excuses(failure)


def _is_gate(step: LogStep, failure: Failure) -> bool:
    """Return whether the step failed for another job's result, and not at work of its own."""
    if len(step.scan.text) > _MAX_GATE_OUTPUT or not _GATE.found_in(f"{step.title}\n{step.script}"):
        return False
    return failure.line in step.script or not _RUNS_A_PROGRAM.found_in(step.script)
