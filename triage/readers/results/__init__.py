"""Readers of result files: test results and error reports."""

from __future__ import annotations

from triage.core.document import Document
from triage.core.failure import InputError
from triage.readers.results import e2eshark, inductor, junit, torchlib
from triage.readers.results.merge import merge
from triage.readers.results.model import ResultFormat, Results

FORMATS: tuple[ResultFormat, ...] = (
    ResultFormat("JUnit XML", junit.recognises, junit.read),
    ResultFormat("torchlib report", torchlib.recognises, torchlib.read, holds_tests=False),
    ResultFormat("e2eshark report", e2eshark.recognises, e2eshark.read),
    ResultFormat("inductor CSV", inductor.recognises, inductor.read),
)

_HEAD_BYTES = 32_768


def format_of(document: Document) -> ResultFormat | None:
    """The format that a file's first bytes show, or None for a log or anything else."""
    head = document.head(_HEAD_BYTES)
    name = document.name.removesuffix(".gz")
    return next((form for form in FORMATS if form.recognises(name, head)), None)


def read_results(documents: list[Document]) -> Results:
    """Read the artifacts of one job. A refusal is raised only for a file that stands alone."""
    return merge(_read(document, alone=len(documents) == 1) for document in documents)


def _read(document: Document, alone: bool) -> Results:
    form = None
    try:
        form = format_of(document)
        return form.read(document) if form else Results()
    except InputError as refusal:
        if alone:
            raise
        may_hide_failures = form is None or form.holds_tests
        return Results(
            warnings=[f"{document.name}: {refusal}"],
            unreadable=[document.name] if may_hide_failures else [],
        )
