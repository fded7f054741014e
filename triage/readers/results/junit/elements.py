"""The tolerant front: turns tags into one small, whole `<testcase>` element at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from triage.core.document import Document
from triage.core.failure import InputError
from triage.readers.results.junit.markup import EntityDeclarationError, Scanner, Tag, plain
from triage.readers.results.stream import Clip

MAX_SUITE_DEPTH = 25_000
_TEXT_CLIP = 262_144
# Subtests can give one test thousands of failures, each with its tensors printed in full.
_CASE_BUDGET = 16_000_000
_TEXT_CLIP_PAST_BUDGET = 2048
_MAX_CHILDREN_OF_A_KIND = 2000

_SUITES = ("testsuites", "testsuite")
_OUTPUTS = ("system-out", "system-err")
_ATTEMPTS = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")


class Placed(Element):
    """An element that knows on which line of the file its content starts."""

    line = 0


@dataclass(eq=False, slots=True)
class Suite:
    """Its counts and output are complete only once the whole file is read."""

    attributes: dict[str, str] = field(default_factory=dict)
    by_pytest: bool = False
    by_go: bool = False
    cases: int = 0
    output: str = ""
    """Kept only for a suite of one test, whose output it then is."""


@dataclass(slots=True)
class Case:
    element: Placed
    suite: Suite
    whole: bool = False
    """Its end was seen, so that the lack of a failure in it means something."""


class CaseReader:
    def __init__(self, document: Document) -> None:
        self.damage: str | None = None
        self.declares_failures = False
        self._scanner = Scanner(document)
        self._suites = [Suite()]
        self._case: Case | None = None
        self._open: list[tuple[Placed, Clip]] = []
        self._children: Counter[str] = Counter()
        self._kept = 0

    def cases(self) -> Iterator[Case]:
        saw_tags = False
        try:
            for tag in self._scanner.tags():
                saw_tags = True
                yield from self._handle(tag)
                self._scanner.text = self._open[-1][1] if self._open else None
        except EntityDeclarationError:
            raise
        except InputError as error:
            self.damage = str(error)
        if len(self._suites) > 1 or self._case or not saw_tags:
            self._note("the XML is cut off")
        if line := self._scanner.first_broken_line:
            self._note(f"the XML has a broken tag on line {line}")
        yield from self._end_case(whole=False)

    def _note(self, damage: str) -> None:
        self.damage = self.damage or damage

    def _handle(self, tag: Tag) -> Iterator[Case]:
        if tag.name == "property":
            self._suites[-1].by_go |= tag.attributes.get("name") == "go.version"
        elif tag.name == "testcase" or tag.name in _SUITES:
            yield from self._handle_structure(tag)
        elif self._case is None and tag.opens and tag.name in ("failure", "error"):
            # A suite that could not start: its error is that of a test without a name.
            self._start_case(Tag("orphan", {}, True, False, tag.line))
            yield from self._handle(tag)
        else:
            if tag.opens:
                self._start_child(tag)
            if tag.closes and any(element.tag == tag.name for element, _ in self._open):
                while self._end_child() != tag.name:
                    self._note(f"the XML has an unclosed tag before line {tag.line}")
            if self._case and self._case.element.tag == "orphan" and not self._open:
                yield from self._end_case(whole=True)

    def _handle_structure(self, tag: Tag) -> Iterator[Case]:
        ends_case = tag.name == "testcase" and not tag.opens
        if self._open or ends_case != (self._case is not None):
            self._note(f"the XML has an unmatched tag near line {tag.line}")
        yield from self._end_case(whole=ends_case)
        if tag.name == "testcase":
            if tag.opens:
                self._start_case(tag)
            if tag.closes:
                yield from self._end_case(whole=True)
            return
        if tag.opens:
            self._start_suite(tag.attributes)
        if tag.closes and len(self._suites) > 1:
            self._suites.pop()

    def _start_suite(self, attributes: dict[str, str]) -> None:
        if len(self._suites) > MAX_SUITE_DEPTH:
            raise InputError(f"suites nest deeper than the limit of {MAX_SUITE_DEPTH:,}")
        counts = (attributes.get(name, "").lstrip("0") for name in ("failures", "errors"))
        self.declares_failures |= any(count.isdigit() for count in counts)
        named_pytest = attributes.get("name") in ("pytest", "pytest tests")
        self._suites.append(Suite(attributes, named_pytest or self._suites[-1].by_pytest))

    def _start_case(self, tag: Tag) -> None:
        self._case = Case(_element(tag), self._suites[-1])
        self._case.suite.cases += 1
        self._children.clear()
        self._kept = 0

    def _end_case(self, whole: bool) -> Iterator[Case]:
        while self._open:
            self._end_child()
        if case := self._case:
            self._case, case.whole = None, whole
            yield case

    def _start_child(self, tag: Tag) -> None:
        # Only an earlier attempt has children. Anything else that is still open lost its end tag.
        while self._open and not (
            self._open[-1][0].tag in _ATTEMPTS and tag.name in ("stackTrace", *_OUTPUTS)
        ):
            self._note(f"the XML has an unclosed tag before line {tag.line}")
            self._end_child()
        element = _element(tag)
        if self._case:
            self._children[tag.name] += 1
            if self._children[tag.name] <= _MAX_CHILDREN_OF_A_KIND:
                (self._open[-1][0] if self._open else self._case.element).append(element)
        size = _TEXT_CLIP if self._kept < _CASE_BUDGET else _TEXT_CLIP_PAST_BUDGET
        self._open.append((element, Clip(size)))

    def _end_child(self) -> str:
        element, text = self._open.pop()
        element.text = plain(text.text())
        suite = self._suites[-1]
        if self._case:
            self._kept += len(element.text)
        elif element.tag in _OUTPUTS and suite.cases == 1 and len(suite.output) < _TEXT_CLIP:
            suite.output += element.text + "\n"
        return element.tag


def _element(tag: Tag) -> Placed:
    element = Placed(tag.name, tag.attributes)
    element.line = tag.line
    return element
