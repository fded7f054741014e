"""Builds `<testcase>` elements from a file's tags, one at a time, closing what was left open."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from triage.core.document import Document
from triage.core.failure import InputError
from triage.readers.results.junit.markup import EntityDeclarationError, TagScanner, XmlTag, unescape
from triage.readers.results.stream import ClippedText

MAX_SUITE_DEPTH = 25_000
_CLIP_SIZE = 262_144
# Subtests can give one test thousands of long failures. Past this total, less of each is kept.
_CASE_TEXT_LIMIT = 16_000_000
_CLIP_SIZE_PAST_LIMIT = 2048
_MAX_CHILDREN_PER_TAG = 2000

_NAMELESS_CASE = "nameless"
_SUITES = ("testsuites", "testsuite")
OUTPUT_TAGS = ("system-out", "system-err")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")


class LocatedElement(Element):
    """An element with the number of the line on which its content starts."""

    line = 0


@dataclass(eq=False, slots=True)
class JunitSuite:
    """A `<testsuite>`. Its `cases` and `output` are final only once the whole file is read."""

    attributes: dict[str, str] = field(default_factory=dict)
    is_pytest: bool = False
    is_go: bool = False
    cases: int = 0
    output: str = ""
    """The suite's `<system-out>` and `<system-err>`, kept only if it has a single test."""


@dataclass(slots=True)
class JunitCase:
    element: LocatedElement
    suite: JunitSuite
    is_complete: bool = False
    """Whether its end tag was read. If not, a `<failure>` may have been lost."""


class CaseReader:
    def __init__(self, document: Document) -> None:
        self.damage: str | None = None
        """The first problem that may have lost results, worded for the user."""
        self.declares_failures = False
        """Whether the `failures` or `errors` attribute of any suite is above 0."""
        self._scanner = TagScanner(document)
        self._suites = [JunitSuite()]
        self._case: JunitCase | None = None
        self._open_children: list[tuple[LocatedElement, ClippedText]] = []
        self._child_counts: Counter[str] = Counter()
        self._case_text_length = 0

    def cases(self) -> Iterator[JunitCase]:
        saw_tags = False
        try:
            for tag in self._scanner.tags():
                saw_tags = True
                yield from self._handle(tag)
                self._scanner.text = self._open_children[-1][1] if self._open_children else None
        except EntityDeclarationError:
            raise
        except InputError as error:
            self.damage = str(error)
        if len(self._suites) > 1 or self._case or not saw_tags:
            self._record_damage("the XML is cut off")
        if line := self._scanner.first_broken_line:
            self._record_damage(f"the XML has a broken tag on line {line}")
        yield from self._end_case(is_complete=False)

    def _record_damage(self, damage: str) -> None:
        self.damage = self.damage or damage

    def _handle(self, tag: XmlTag) -> Iterator[JunitCase]:
        if tag.name == "property":
            self._suites[-1].is_go |= tag.attributes.get("name") == "go.version"
        elif tag.name == "testcase" or tag.name in _SUITES:
            yield from self._handle_case_or_suite(tag)
        elif self._case is None and tag.opens and tag.name in ("failure", "error"):
            # An error outside any test, as from a suite that could not start, gets a nameless case.
            self._start_case(XmlTag(_NAMELESS_CASE, {}, opens=True, closes=False, line=tag.line))
            yield from self._handle(tag)
        else:
            if tag.opens:
                self._start_child(tag)
            if tag.closes and any(element.tag == tag.name for element, _ in self._open_children):
                while self._end_child() != tag.name:
                    self._record_damage(f"the XML has an unclosed tag before line {tag.line}")
            if self._case and self._case.element.tag == _NAMELESS_CASE and not self._open_children:
                yield from self._end_case(is_complete=True)

    def _handle_case_or_suite(self, tag: XmlTag) -> Iterator[JunitCase]:
        ends_case = tag.name == "testcase" and not tag.opens
        if self._open_children or ends_case != (self._case is not None):
            self._record_damage(f"the XML has an unmatched tag near line {tag.line}")
        yield from self._end_case(is_complete=ends_case)
        if tag.name == "testcase":
            if tag.opens:
                self._start_case(tag)
            if tag.closes:
                yield from self._end_case(is_complete=True)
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
        self._suites.append(JunitSuite(attributes, named_pytest or self._suites[-1].is_pytest))

    def _start_case(self, tag: XmlTag) -> None:
        self._case = JunitCase(_element(tag), self._suites[-1])
        self._case.suite.cases += 1
        self._child_counts.clear()
        self._case_text_length = 0

    def _end_case(self, is_complete: bool) -> Iterator[JunitCase]:
        while self._open_children:
            self._end_child()
        if case := self._case:
            self._case, case.is_complete = None, is_complete
            yield case

    def _start_child(self, tag: XmlTag) -> None:
        # Only the elements for retries have children. Any other open element has lost its end tag.
        while self._open_children and not (
            self._open_children[-1][0].tag in _RETRIES and tag.name in ("stackTrace", *OUTPUT_TAGS)
        ):
            self._record_damage(f"the XML has an unclosed tag before line {tag.line}")
            self._end_child()
        element = _element(tag)
        if self._case:
            self._child_counts[tag.name] += 1
            if self._child_counts[tag.name] <= _MAX_CHILDREN_PER_TAG:
                parent = self._open_children[-1][0] if self._open_children else self._case.element
                parent.append(element)
        size = _CLIP_SIZE if self._case_text_length < _CASE_TEXT_LIMIT else _CLIP_SIZE_PAST_LIMIT
        self._open_children.append((element, ClippedText(size)))

    def _end_child(self) -> str:
        """Close the innermost open element, and return its tag name."""
        element, text = self._open_children.pop()
        element.text = unescape(text.text())
        suite = self._suites[-1]
        if self._case:
            self._case_text_length += len(element.text)
        elif element.tag in OUTPUT_TAGS and suite.cases == 1 and len(suite.output) < _CLIP_SIZE:
            suite.output += element.text + "\n"
        return element.tag


def _element(tag: XmlTag) -> LocatedElement:
    element = LocatedElement(tag.name, tag.attributes)
    element.line = tag.line
    return element
