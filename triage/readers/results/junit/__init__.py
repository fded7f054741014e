"""JUnit XML, in the dialects of many test runners and in any state of repair."""

from __future__ import annotations

import re

from triage.core.document import Document
from triage.readers.results.model import Results
from triage.readers.results.stream import head_text

_TEST_ELEMENT = r"<(?:\w+:)?test(?:suites?|case)(?:[\s/>]|\Z)"
_OPENS_AS_XML = re.compile(rf"[\s\x00-\x1f\ufffd]*(?:<\?xml|<!--|<!DOCTYPE|{_TEST_ELEMENT})")
_WORTH_READING = re.compile(rf"{_TEST_ELEMENT}|<!DOCTYPE\s+testsuite|<!ENTITY")


def recognises(name: str, head: bytes) -> bool:
    text = head_text(head)
    # With words before the markup, only the name tells a report from a log that prints one.
    is_xml = name.lower().endswith(".xml") or _OPENS_AS_XML.match(text)
    return bool(is_xml and _WORTH_READING.search(text))


def read(document: Document) -> Results:
    # Imported here so that a run without JUnit files does not pay for junitparser.
    from triage.readers.results.junit.outcomes import read_outcomes

    return read_outcomes(document)
