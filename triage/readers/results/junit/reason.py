"""Finds the reason for a failure in its element, or failing that in the test's output."""

from __future__ import annotations

import re
from dataclasses import replace
from xml.etree.ElementTree import Element

from triage.core.failure import Failure
from triage.readers.error_text import describe
from triage.readers.results.junit.elements import Placed

_WORKER_CRASH = re.compile(r"worker '?\w+'? crashed while running .*")
_NO_REASON = re.compile(
    r"(?:(?:test )?fail(?:ed|ure)|(?:build )?error|exited with error code \d+)?", re.I
)
# gtest and Rust give the place a line of its own, and Jest opens with a heading.
_PREAMBLE = re.compile(
    r"\s*+(?:(?:thread .{1,300} panicked at )?(?P<location>\S{1,300}\.\w+:\d+)"
    r"(?::\d+)?(?:: Failure|:)?|● Test suite failed to run)\n\s*+(?=\S)"
)
_REINDENTED_SOURCE = re.compile(r"^ ++> ", re.M)
_REINDENTED_ERROR = re.compile(r"^ ++E ++", re.M)
_ERROR_LINE = re.compile(
    r"(?:Error|Exception|\berror|\bfatal):|: Failure$|\bAssertion | panicked at "
)
_CLOSING_LINES = 3


def text_of(child: Element) -> str:
    return f"{child.text or ''}\n{child.findtext('stackTrace', '')}".rstrip()


def gives_reason(child: Element) -> bool:
    texts = (text_of(child), child.get("message", ""))
    return not all(_NO_REASON.fullmatch(text.strip()) for text in texts)


def from_element(child: Element) -> Failure:
    text, summary = text_of(child), child.get("message", "").strip()
    if crash := _WORKER_CRASH.match(text):
        # The summary says "failed on setup", which is not so.
        failure = Failure(line=crash[0], kind="crash", errors=(crash[0],), excerpt=crash[0])
    elif text or summary:
        failure = _described(text, summary, child.get("type", ""))
    else:
        failure = Failure(line=child.get("type", "").strip(), kind="test")
    if isinstance(child, Placed):
        offset = text.count("\n", 0, max(text.find(failure.line), 0))
        return replace(failure, line_number=child.line + offset)
    return failure


def from_output(output: str) -> Failure:
    """The last error in what a test printed, or else its last line."""
    lines = [line for line in output.split("\n") if line.strip()]
    errors = (n for n in reversed(range(len(lines))) if _ERROR_LINE.search(lines[n]))
    last = next(errors, len(lines) - 1)
    failure = _described(output, "", "")
    if not (failure.frames and lines[last].strip() in failure.errors):
        names_place = lines[last].endswith((": Failure", ":"))
        failure = _described("\n".join(lines[last : last + 1 + names_place]), "", "")
    # The test went on after that error, so it may have been caught: shown, but never an excuse.
    if sum(not line[0].isspace() for line in lines[last + 1 :]) > _CLOSING_LINES:
        return replace(failure, errors=describe(lines[-1]).errors)
    return failure


def _described(text: str, summary: str, label: str) -> Failure:
    if "\nE  " not in text and _REINDENTED_SOURCE.search(text):
        # An XML formatter has moved pytest's margin, which tells the error from the source.
        text = _REINDENTED_ERROR.sub("E   ", text)
    if preamble := _PREAMBLE.match(text):
        failure = describe(text[preamble.end() :])
        if preamble["location"]:
            details = {**failure.details, "location": preamble["location"]}
            failure = replace(failure, details=details)
    else:
        # Converters from Xcode's results put a category and the test's name in the summary.
        only_labels = _NO_REASON.fullmatch(summary) or (label and summary.startswith(label))
        failure = describe(text, "" if only_labels and text.strip() else summary)
    return failure if failure.kind in ("crash", "test") else replace(failure, kind="test")
