"""Reads JUnit XML as many test runners write it, even if it is malformed or cut off.

`markup` finds the tags, `elements` builds `<testcase>` elements of them, `attempt` interprets each
element with junitparser, and `outcomes` combines the attempts at each test.
"""

import re

from triage.core.document import Document
from triage.readers.results.model import Results
from triage.readers.results.stream import head_text

_TEST_ELEMENT = r"<(?:\w+:)?test(?:suites?|case)(?:[\s/>]|\Z)"
_OPENS_AS_XML = re.compile(rf"[\s\x00-\x1f\ufffd]*(?:<\?xml|<!--|<!DOCTYPE|{_TEST_ELEMENT})")
# A file that declares entities is accepted here, so that `read` can refuse it with a clear message.
_JUNIT_OR_ENTITY = re.compile(rf"{_TEST_ELEMENT}|<!DOCTYPE\s+testsuite|<!ENTITY")


def recognises(name: str, head: bytes) -> bool:
    text = head_text(head)
    # If text comes before the XML, only the file's name tells a report from a log that prints one.
    is_xml = name.lower().endswith(".xml") or _OPENS_AS_XML.match(text)
    return bool(is_xml and _JUNIT_OR_ENTITY.search(text))


def read(document: Document) -> Results:
    # Imported here so that a run without JUnit files does not pay for junitparser.
    from triage.readers.results.junit.outcomes import read_outcomes

    return read_outcomes(document)
