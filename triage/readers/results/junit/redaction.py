"""Redacts a JUnit file for storing: each text and attribute by itself, so that its tags survive."""

import re

from triage.core.redact import may_hold_secret, redact_bytes, redact_xml_text
from triage.readers.results.junit.markup import TAG_NAMES

_ATTRIBUTE = rb"""([\w:.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')"""
# The end of the chunk also ends a section or a tag, since the file may be cut off.
_MARKUP = (
    rb"<!\[CDATA\[(?s:(?P<literal>.*?))(?:\]\]>|\Z)|\]\]>|<!--|-->|"
    rb"</?(?:\w{1,20}:)?(?P<tag>properties|%b)(?=[\s/>]|\Z)(?:\s*+%b)*+(?:\s*+/?>)?"
    % (TAG_NAMES.encode(), _ATTRIBUTE)
)


def redact_junit(chunk: bytes) -> bytes:
    """Redact a chunk that starts and ends outside tags. The number of lines does not change."""
    if not may_hold_secret(chunk) and b"property" not in chunk:
        return chunk
    pieces = []
    done = 0
    name = b""  # Of the property whose text comes next.
    for markup in re.finditer(_MARKUP, chunk):
        pieces.append(_redact_text(chunk[done : markup.start()], name))
        done = markup.end()
        if literal := markup["literal"]:
            redacted = redact_xml_text(literal, name) if name else redact_bytes(literal)
            pieces += [b"<![CDATA[", redacted, chunk[markup.end("literal") : done]]
        else:
            name = _property_name(markup)
            pieces.append(_redact_attributes(markup[0], name))
            name = b"" if markup[0].endswith(b"/>") else name
    return b"".join([*pieces, _redact_text(chunk[done:], name)])


def _redact_text(text: bytes, name: bytes) -> bytes:
    return redact_xml_text(text, name) if text.strip() else text


def _property_name(markup: re.Match[bytes]) -> bytes:
    if markup["tag"] != b"property":
        return b""
    attributes: dict[bytes, bytes] = {
        key: double or single for key, double, single in re.findall(_ATTRIBUTE, markup[0])
    }
    return attributes.get(b"name", b"")


def _redact_attributes(tag: bytes, property_name: bytes) -> bytes:
    def redact_attribute(attribute: re.Match[bytes]) -> bytes:
        value = attribute.lastindex or 0
        name = property_name if attribute[1] == b"value" else attribute[1]
        start, end = attribute.span(value)
        return (
            tag[attribute.start() : start] + _redact_text(tag[start:end], name) + attribute[0][-1:]
        )

    if not (property_name or may_hold_secret(tag)):
        return tag
    return re.sub(_ATTRIBUTE, redact_attribute, tag)
