"""Turn the text of one error, in any language, into a Failure."""

import re
from dataclasses import replace

from triage.core.failure import Failure, FailureKind, Frame
from triage.core.redact import redact
from triage.readers.library_errors import onnx_error_details, onnx_model_operators
from triage.readers.stacks import go, native
from triage.readers.stacks.exceptions import (
    TRACEBACK_HEADER,
    ParsedException,
    read_managed_chain,
    read_python_chain,
)
from triage.readers.wording import error_lines, is_wrapper

MAX_LINE_CHARS = 4000
_KEPT_END = 200
_EXCERPT_BEFORE, _EXCERPT_AFTER = 6, 10
_TEXT_HEAD, _TEXT_TAIL = 3000, 2000
_MAX_CHAIN = 20
_MAX_STATEMENTS = 5
_COLOUR = re.compile(r"(?:\x1b|#x1B|\^\[)\[[0-9;]*m")

# Code seldom catches these on purpose, so an exception raised while one unwinds is a side effect.
_NEVER_EXPECTED = {"AssertionError", "NameError", "SyntaxError", "TypeError"}
_NEVER_EXPECTED |= {"UnboundLocalError", "ZeroDivisionError"}
_LOOK_UPS = {"KeyError", "IndexError", "AttributeError"}
# Exceptions that show a mistake in the code, even when raised while another was being handled.
BUG_EXCEPTIONS = _NEVER_EXPECTED | _LOOK_UPS
# Raised to be caught, as in `try: cache[key] except KeyError: compute()`.
_CONTROL_FLOW = frozenset({"KeyError", "StopIteration", "Empty", "CancelledError", "WouldBlock"})
_GENERIC = frozenset({"AssertionError", "RuntimeError", "ValueError", "Exception", "Error"})
# Code that finds something missing goes on to fetch it, and tries a failed request again.
_OUTSIDE_CODE = re.compile(r"(?i)NotFound|NotExist|^(?:Import|OS)Error$|Timeout|Connect|HTTP|URL")
_LIBRARY_FILE = re.compile(r"(?i)-packages[/\\]|[/\\]lib[/\\]|^<")
_NO_MESSAGE = "failed, with no message"


def parse_error_text(text: str, summary: str = "") -> Failure:
    """Parse an error from a result file. `summary` is the file's one-line message for it."""
    lines = _split(text)
    headline = _split(summary)
    if go.is_test_output(lines):
        lines = lines[go.failing_entry(lines)]
    elif headline and not _is_python(lines) and headline[0].strip() not in text:
        lines = headline + lines
    return replace(parse_error_lines(lines or [_NO_MESSAGE]), line_number=None, error_numbers=())


def parse_error_lines(
    lines: list[str], first_number: int = 1, kind: FailureKind = "other", test: str | None = None
) -> Failure:
    """Parse an error from lines of a log, the first of which is line `first_number`."""
    # `root` gives the failure its type and stack, and `shown` its headline.
    if _is_python(lines) and (chain := _drop_handled(read_python_chain(lines))):
        root = shown = next((each for each in chain if not is_wrapper(each.lines[0])), chain[0])
    else:
        chain = read_managed_chain(lines) or [ParsedException(lines=[_NO_MESSAGE])]
        root = chain[0]
        # The JVM, .NET and JavaScript repeat or explain the cause in the outer message.
        with_message = (each for each in reversed(chain) if each.message or any(each.lines[1:]))
        shown = next((each for each in with_message if not is_wrapper(each.lines[0])), root)
    offset = _headline_offset(shown)
    index = shown.index + offset
    errors: dict[int, str] = {}
    for raised in chain:
        if raised is not root and raised.while_handling and _is_mistake(root):
            break
        errors |= error_lines(raised.lines, first_number + raised.index)
    failure = Failure(
        line=shown.lines[offset].strip(),
        kind=kind,
        test=test,
        error_type=root.type,
        message=root.message or root.lines[_headline_offset(root)].strip(),
        errors=tuple(errors.values()),
        error_numbers=tuple(errors),
        frames=_whole_stack(root, chain) or native.read_stack(root.lines),
        statements=_innermost_statements(root),
        excerpt="\n".join(lines[max(0, index - _EXCERPT_BEFORE) : index + _EXCERPT_AFTER]),
        line_number=first_number + index,
        details=onnx_error_details(" ".join(root.lines[:3])),
    )
    last = chain[-1]
    if last.name != "OrtAbortedError":
        return failure
    # onnxscript's tests raise this when the process that ran ONNX Runtime has crashed.
    if operators := onnx_model_operators(last.lines):
        failure = with_details(failure, op=operators)
    return replace(failure, kind="crash", line=last.lines[0], line_number=first_number + last.index)


def shorten(line: str) -> str:
    """Cut the middle out of a long line, between words."""
    if len(line) <= MAX_LINE_CHARS:
        return line
    # Both ends are redacted first, since a cut could halve a secret or part it from its name.
    head = redact(line[: 2 * MAX_LINE_CHARS])[: MAX_LINE_CHARS - _KEPT_END - 3]
    # Keep the end, where a line that quotes a long command says how it failed.
    tail = redact(line[-MAX_LINE_CHARS:])[-_KEPT_END:].partition(" ")[2]
    return f"{head.rpartition(' ')[0] or head} … {tail}".rstrip()


def _split(text: str) -> list[str]:
    lines = _COLOUR.sub("", text).strip("\r\n").splitlines() if text.strip() else []
    if len(lines) > _TEXT_HEAD + _TEXT_TAIL:
        del lines[_TEXT_HEAD:-_TEXT_TAIL]
    return [shorten(line) for line in lines]


def _is_python(lines: list[str]) -> bool:
    return any(
        line.startswith("E  ") or TRACEBACK_HEADER in line or line.lstrip().startswith('File "')
        for line in lines
    )


def _is_mistake(raised: ParsedException) -> bool:
    """Return whether an exception stands by itself, whatever a `finally` block raises after it."""
    if raised.name in _NEVER_EXPECTED:
        return True
    # Libraries catch their own exceptions on purpose, and a failed look-up is caught where it is.
    own = sum(not _LIBRARY_FILE.search(frame.file) for frame in raised.frames)
    if raised.name in _LOOK_UPS:
        return own > 1
    return own > 0 and raised.name not in _CONTROL_FLOW and not _OUTSIDE_CODE.search(raised.name)


def _drop_handled(chain: list[ParsedException]) -> list[ParsedException]:
    """Drop the exceptions that were handled and did not cause the ones after them."""
    del chain[_MAX_CHAIN // 2 : -_MAX_CHAIN // 2]
    if chain and chain[-1].name.endswith("ExceptionGroup"):
        # A group's members are independent, so a bug in one is not explained by another.
        return [raised for raised in chain if raised.name in BUG_EXCEPTIONS][:1] or chain
    for position in range(len(chain) - 1, 0, -1):
        handled, raised = chain[position - 1], chain[position]
        was_expected = handled.name in _CONTROL_FLOW and raised.name != handled.name
        was_expected = was_expected and not _is_mistake(handled)
        is_bug = raised.name in BUG_EXCEPTIONS or raised.name == "NotImplementedError"
        is_new_bug = is_bug and handled.name not in BUG_EXCEPTIONS
        was_polling_a_queue = handled.name == "Empty"
        if was_polling_a_queue or (raised.while_handling and (was_expected or is_new_bug)):
            return chain[position:]
    return chain


def with_details(failure: Failure, **details: str) -> Failure:
    """Return a copy of the failure with these details added or replaced."""
    return replace(failure, details={**failure.details, **details})


def _whole_stack(root: ParsedException, chain: list[ParsedException]) -> tuple[Frame, ...]:
    """Return the root's frames, preceded by those of its callers.

    A cause's traceback starts where it was caught. The callers are in the outer tracebacks.
    """
    frames = root.frames
    if not frames:
        return ()
    for outer in chain[chain.index(root) + 1 :]:
        places = [(frame.file, frame.function) for frame in outer.frames]
        if (catcher := (frames[0].file, frames[0].function)) in places:
            frames = outer.frames[: places.index(catcher)] + frames
    return tuple(frames)


def _innermost_statements(raised: ParsedException) -> tuple[str, ...]:
    statements = tuple(reversed(raised.statements[-_MAX_STATEMENTS:]))
    return statements if any(statements) else ()


def _headline_offset(raised: ParsedException) -> int:
    """Return which line of a message to show. NumPy, for one, starts with a line break."""
    if raised.message or raised.name not in _GENERIC:
        return 0
    return next((n for n, line in enumerate(raised.lines[:4]) if n and line.strip()), 0)
