"""What the runner's own lines say of a failed step: its exit code, its message, a cancel."""

from __future__ import annotations

import re

from triage.core.failure import Failure, FailureKind
from triage.core.patterns import Phrases
from triage.readers.log.cursor import decode_lines
from triage.readers.log.signals import signal_of_exit_code
from triage.readers.log.steps import Step
from triage.readers.wording import FOLLOW_UP, is_check_result, is_wrapper, own_errors
from triage.reason.causes import Recogniser, is_excused

_TIMED_OUT = Phrases(
    r"has timed out after|exceeded the maximum execution time|execution took longer than",
    r"exit (code|status):? 124\b|^Final attempt failed\. Timeout",
)
_CANCELLED = Phrases(
    r"^(The operation|A task|The run|The job) was cancell?ed|received SIG(INT|TERM)",
    r"^Finished: ABORTED|Job failed: canceled|exit (code|status):? (130|143)\b",
    r"^The runner has received a shutdown|lost communication with|\(system failure\)",
)
# The runner fills `needs.X.result` into a gate's script before it echoes it.
_GATE = Phrases(
    r"\b(failure|cancelled)['\"]? *(==|!=|=|-ne|-eq) *['\"]?(success|failure|cancelled|skipped)\b",
    r"\"result\": \"(failure|cancelled)\"|^re-actors/alls-green",
)
_RUNS_A_PROGRAM = Phrases(r"(?m)^\s*(python3? \S+\.py|pytest|make|npm|cargo|(ba)?sh \S+\.sh|\./\w)")
_MAX_GATE_OUTPUT = 16 << 10
_EXIT_CODE = re.compile(r"(?:exit code|with status|exit status|with code) '?(-?\d{1,10})\b")
_MESSAGE = re.compile(rb"(?:\n(?!\#\#\[|\[command\]|\++ )[^\n]*+){0,60}+")


def interruption(step: Step, is_known: Recogniser) -> list[Failure]:
    """The line that says why a step was stopped from outside."""
    stops: list[tuple[int, FailureKind, int, str]] = []
    for number, text in step.errors:
        if _TIMED_OUT.found_in(text):
            stops.append((1, "timeout", number, text))
        elif _CANCELLED.found_in(text):
            stops.append(
                (0, "other", number, text) if is_known(text) else (2, "cancelled", number, text)
            )
    if not stops:
        return []
    _, kind, number, text = min(stops)
    return [Failure(text, kind, errors=(text,), excerpt=text, line_number=number)]


def with_last_word(step: Step, failures: list[Failure], is_known: Recogniser) -> list[Failure]:
    """Where only single lines explain a failed step, the runner may know better."""
    if not _is_bare(failures):
        return failures
    failures = _with_exit_code(step, _with_message(step, failures, is_known), is_known)
    if _is_bare(failures) and _is_gate(step, failures[0]):
        failures[0].kind = "downstream"
    return failures


def _with_message(step: Step, failures: list[Failure], is_known: Recogniser) -> list[Failure]:
    """An action's closing message is its own account, and outweighs what it logged on the way."""
    message = _closing_message(step)
    if message is None:
        return failures
    was_excused = any(is_excused(each, is_known) for each in failures)
    if is_excused(message, is_known):
        before = [each for each in failures if (each.line_number or 0) < message.error_numbers[0]]
        checks = [each for each in before if _is_failed_check(each, is_known)]
        return failures if was_excused else [*checks, message]
    says_why = not (is_wrapper(message.line) or any(map(FOLLOW_UP.found_in, message.errors)))
    return [message] if says_why and was_excused else failures


def _closing_message(step: Step) -> Failure | None:
    """The last `##[error]` message. Only its first line has the mark, and nothing marks its end."""
    told = [(number, text) for number, text in step.errors if not _EXIT_CODE.search(text)]
    if not told:
        return None
    number, text = told[-1]
    # A script may print on after an annotation, so there the first line must promise more.
    if step.is_script and not text.endswith(":"):
        return None
    held = step.scan.text
    start = held.rfind(b"\n##[error]" + text.encode())
    body = _MESSAGE.match(held, held.find(b"\n", start + 1) % (len(held) + 1))
    if start < 0 or body is None:
        return None
    lines = [text, *decode_lines(body[0])]
    # Nothing but the exit code may come after it.
    if step.scan.last_number - number > len(lines) + 1 or not (errors := own_errors(lines, number)):
        return None
    return Failure(
        next(iter(errors.values())),
        errors=tuple(errors.values()),
        error_numbers=tuple(errors),
        excerpt="\n".join(lines[:12]).strip(),
        line_number=next(iter(errors)),
    )


def _with_exit_code(step: Step, failures: list[Failure], is_known: Recogniser) -> list[Failure]:
    """The exit code explains a step that died of a signal without a word, or said nothing."""
    number, text = step.errors[-1]
    last_word = Failure(text, "silent", errors=(text,), excerpt=text, line_number=number)
    code = _EXIT_CODE.search(text)
    signal = signal_of_exit_code(int(code[1])) if code else None
    if signal and not any(is_excused(each, is_known) for each in failures):
        last_word.kind, last_word.error_type = "crash", signal
        last_word.details["signal"] = signal
        return [*(each for each in failures if _is_failed_check(each, is_known)), last_word]
    if not failures and not is_wrapper(text):
        last_word.kind = "other"
    return failures or [last_word]


def _is_bare(failures: list[Failure]) -> bool:
    """Whether these are only lines picked by the fallback."""
    return all(each.kind in ("other", "silent") and not each.error_type for each in failures)


def _is_failed_check(failure: Failure, is_known: Recogniser) -> bool:
    return any(map(is_check_result, failure.errors)) and not is_excused(failure, is_known)


def _is_gate(step: Step, failure: Failure) -> bool:
    """A step that looks at other jobs' results may also do work of its own, and fail at that."""
    if len(step.scan.text) > _MAX_GATE_OUTPUT or not _GATE.found_in(f"{step.title}\n{step.script}"):
        return False
    return failure.line in step.script or not _RUNS_A_PROGRAM.found_in(step.script)
