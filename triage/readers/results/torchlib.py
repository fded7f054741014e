"""Reads the Markdown error reports that onnxscript's torchlib tests write, one for each error."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from triage.core.document import Document
from triage.core.failure import Failure, Frame, InputError
from triage.readers.library_errors import onnx_error_details, onnx_model_operators
from triage.readers.results.model import Results
from triage.readers.results.stream import ClippedText, TextStream, decode, head_text

_SECTION_CLIP_SIZE = 131_072
_MAX_HEADINGS = 100
_MAX_PROSE_LINES = 20
_MAX_ERROR_LINES = 20
_MAX_FRAMES = 100
_OPS_TEST = "tests/function_libs/torch_lib/ops_test.py"

_HEADING = re.compile(
    r"\n#{1,6} +(Summary|To reproduce|Full error stack|The ONNX model text|Environment"
    r"|Inputs|Expected output|Actual output|Difference)[^\n]{0,40}(?=\n)"
)
_OPENING = re.compile(r"^(?:#{1,6} +Summary|(?:The output of )?ONNX Runtime )", re.M)
_TEST = re.compile(r"when executing test\s+`?([\w.]{1,500}\w)`?(?:, `?sample (\d{1,9}))?")
_LOG_LINE = re.compile(
    r"^(?:\d{4}-\d\d-\d\dT|##\[|[+$] |={3,} |Traceback |FAILED |E {3})|\x1b\[", re.M
)
_RAISES = "ONNX Runtime raises `"
_FRAME = re.compile(r'^ *File "([^"\n]+)", line (\d{1,9}), in (\S+)', re.M)
_VERSION = re.compile(r"^(onnx|onnxruntime|torch)==(\S+)", re.M)
_OPINFO = re.compile(r"_opinfo__(\w+)_(?:cpu|cuda|xpu|mps)_")
_SHELL_SAFE_METHOD = re.compile(r"test_[A-Za-z0-9_]+")


def recognises(name: str, head: bytes) -> bool:
    text = head_text(head)
    opening = _OPENING.search(text) if "ONNX Runtime" in text else None
    if opening is None or not _TEST.search(text):
        return False
    # Text above the report is fine if a person wrote it, but not if this is a log that prints one.
    above = text[: opening.start()].strip()
    is_prose = above.count("\n") < _MAX_PROSE_LINES and not _LOG_LINE.search(above)
    return not above or name.lower().endswith(".md") or (is_prose and not name.endswith(".log"))


def read(document: Document) -> Results:
    sections, first_lines = _sections(document)
    summary = sections.get("Summary") or sections[""]
    test = _TEST.search(summary) or _TEST.search(sections[""])
    if test is None:
        raise InputError("the torchlib report does not name its test")
    stack = sections.get("Full error stack", "")
    if len(parts := re.split(r"^```\w* *$", stack, maxsplit=2, flags=re.M)) > 1:
        stack = parts[1]  # Only the section's first code block.
    failure = _failure(summary[: test.start()], stack)
    frames = [Frame(file, function, int(line)) for file, line, function in _FRAME.findall(stack)]
    opinfo = _OPINFO.search(test[1])
    versions = _VERSION.findall(sections.get("Environment", ""))
    model = sections.get("The ONNX model text", "").split("\n")
    details = {
        "op": failure.details.get("op") or onnx_model_operators(model),
        "opinfo": opinfo and opinfo[1],
        "sample": test[2],
        "versions": ", ".join(f"{package} {version}" for package, version in versions),
        "reproduce": _reproduce_command(test[1]),
        "report": PurePosixPath(document.name).name,
    }
    report = replace(
        failure,
        test=test[1],
        document=document.name,
        line_number=first_lines.get("Full error stack") or first_lines.get("Summary", 1),
        frames=tuple(frames[-_MAX_FRAMES:]),
        details={**failure.details, **{name: value for name, value in details.items() if value}},
    )
    return Results(reports=[report])


def _sections(document: Document) -> tuple[dict[str, str], dict[str, int]]:
    """Return each section's text and first line number by title, "" for text before any heading."""
    stream = TextStream(decode(document))
    texts: dict[str, str] = {}
    first_lines: dict[str, int] = {}
    title = ""
    for _ in range(_MAX_HEADINGS):
        text = ClippedText(_SECTION_CLIP_SIZE)  # Printed tensors make some sections very large.
        first_lines.setdefault(title, stream.line)
        heading = stream.search(_HEADING, text)
        # A second summary starts another report, and only the first is read.
        if title == "Summary" and _TEST.search(texts.get(title) or texts.get("", "")):
            break
        texts[title] = text.text()
        if heading is None:
            break
        title = heading[1]
    return texts, first_lines


def _failure(summary: str, stack: str) -> Failure:
    """Take the error from the stack if there is one, since people reword the summary."""
    first_frame = _FRAME.search(stack)
    error = stack[: first_frame.start() if first_frame else None].strip()
    quoted = summary.partition(_RAISES)[2].rstrip().removesuffix("`").strip()
    is_mismatch = "does not match" in summary and _RAISES not in summary
    # The report of a process that aborted has an empty error message.
    if not error and (first_frame or (_RAISES in summary and not quoted)) and not is_mismatch:
        line = "ONNX Runtime aborted"
        return Failure(line, "crash", error_type="OrtAbortedError", errors=(line,), excerpt=stack)
    error = error or quoted or summary.strip().rpartition("\n")[2] or "ONNX Runtime failed"
    lines = [line.strip() for line in error.split("\n") if line.strip()][:_MAX_ERROR_LINES]
    return Failure(
        line=lines[0],
        kind="test",
        error_type="AssertionError" if is_mismatch else None,
        message="\n".join(lines),
        errors=tuple(lines),
        excerpt="\n".join((stack.strip() or error).split("\n")[: 2 * _MAX_ERROR_LINES]),
        details=onnx_error_details(" ".join(lines[:3])),
    )


def _reproduce_command(test: str) -> str | None:
    """Return a command that runs the test. The report's own has a path that no longer exists."""
    *module_and_class, method = test.split(".")
    if not _SHELL_SAFE_METHOD.fullmatch(method):
        return None
    target = f"{_OPS_TEST} " if "ops_test" in module_and_class else ""
    return f"CREATE_REPRODUCTION_REPORT=1 python -m pytest {target}-k {method}"
