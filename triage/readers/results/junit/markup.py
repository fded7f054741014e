"""Finds the tags of JUnit's vocabulary in XML that need not be well-formed.

An XML parser stops at the first stray ampersand or control character, and loses every failure
after it. This scanner takes whatever it does not know for text, and expands no declared entity.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from triage.core.document import Document
from triage.core.failure import InputError
from triage.readers.results.stream import Clip, Cursor, decoded, head_text

MAX_MARKUP = 3_000_000
_ATTRIBUTE_CLIP = 16_384
_MAX_ATTRIBUTES = 64

_MARKUP = re.compile(
    r"<(?:(?P<special>!\[CDATA\[|!--|!ENTITY)|(?P<closes>/?)(?:\w{1,20}:)?(?P<name>"
    r"testsuites?|testcase|failure|error|skipped|(?:flaky|rerun)(?:Failure|Error)|rerun"
    r"|stackTrace|system-out|system-err|property)(?=[\s/>]|\Z))"
)
_CDATA_END = re.compile(r"\]\]>")
_COMMENT_END = re.compile("-->")
_PAIR = r"""([\w:.-]++)\s*+=\s*+(?:"([^"<]{0,2048}+)"|'([^'<]{0,2048}+)')"""
_SHORT_ATTRIBUTE = re.compile(_PAIR)
_SHORT_TAG = re.compile(rf"(?:\s++{_PAIR}){{0,{_MAX_ATTRIBUTES}}}+\s*+(?P<empty>/?)>")
_ATTRIBUTE_START = re.compile(r"""\s*+([\w:.-]{1,200}+)\s*+=\s*+(["'])""")
_QUOTES = {quote: re.compile(quote) for quote in "\"'"}
_TAG_END = re.compile(r"\s*+(/?)>")
_BROKEN_TAG_END = re.compile(r"/?>|(?=<)")
_DECLARED_ENCODING = re.compile(r"""<\?xml[^>]{0,100}encoding\s*=\s*["']([\w.-]{1,40})""", re.A)

_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_ESCAPE_REFERENCE = re.compile(r"&#(?:0*27|x0*1[bB]);")
# XML cannot hold an escape character, so each writer spells it in its own way.
_COLOUR = re.compile(r"(?:\x1b|#x1B|&amp#27;|\[NON-XML-CHAR-0x1B\]|\ufffd)\[[0-9;]*[mK]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


@dataclass(slots=True)
class Tag:
    name: str
    attributes: dict[str, str]
    opens: bool
    closes: bool
    line: int


class Scanner:
    """Yields tags. The text between them goes to `text`, where its user has set one."""

    def __init__(self, document: Document) -> None:
        self._cursor = Cursor(decoded(document, _encoding(document.head())))
        self.text: Clip | None = None
        self.first_broken_line: int | None = None

    def tags(self) -> Iterator[Tag]:
        for _ in range(MAX_MARKUP):
            match = self._cursor.seek(_MARKUP, self.text)
            if match is None:
                return
            if match["name"]:
                yield self._tag(match["name"], closing=bool(match["closes"]))
            elif match["special"] == "!--":
                self._cursor.seek(_COMMENT_END)
            elif match["special"] == "![CDATA[":
                self._read_cdata()
            else:
                raise EntityDeclarationError(
                    "the XML declares entities (<!ENTITY), which are refused as unsafe"
                )
        raise InputError(f"past the limit of {MAX_MARKUP:,} tags for a JUnit file")

    def _read_cdata(self) -> None:
        if self.text is None:
            self._cursor.seek(_CDATA_END)
            return
        literal = Clip(self.text.size)
        self._cursor.seek(_CDATA_END, literal)
        # The whole text is unescaped once it is complete.
        self.text.add(literal.text().replace("&", "&amp;"))

    def _tag(self, name: str, closing: bool) -> Tag:
        if short := self._cursor.take(_SHORT_TAG):
            pairs = _SHORT_ATTRIBUTE.findall(short[0])
            attributes = {key: plain(double or single) for key, double, single in pairs}
            empty = bool(short["empty"])
        else:
            attributes, empty = self._long_or_broken_tag()
        return Tag(name, attributes, not closing, closing or empty, self._cursor.line)

    def _long_or_broken_tag(self) -> tuple[dict[str, str], bool]:
        attributes = {}
        for _ in range(_MAX_ATTRIBUTES):
            start = self._cursor.take(_ATTRIBUTE_START)
            if start is None:
                break
            value = Clip(_ATTRIBUTE_CLIP)
            if self._cursor.seek(_QUOTES[start[2]], value) or start[1] == "message":
                attributes[start[1]] = plain(value.text())
        end = self._cursor.take(_TAG_END)
        if end is None:
            self.first_broken_line = self.first_broken_line or self._cursor.line
            end = self._cursor.seek(_BROKEN_TAG_END)
        return attributes, bool(end and end[0].endswith("/>"))


class EntityDeclarationError(InputError):
    """Unlike other damage, this refuses the whole file."""


def plain(text: str) -> str:
    """Text without XML's escapes, colour and control characters."""
    if "&" in text:
        text = _ESCAPE_REFERENCE.sub("\x1b", text)
        text = _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)
    if "[" in text:
        text = _COLOUR.sub("", text)
    return _CONTROL.sub("", text)


def _encoding(head: bytes) -> str:
    """The declared encoding, unless the declaration's own bytes show that it is wrong."""
    declared = _DECLARED_ENCODING.search(head_text(head[:1024]))
    if declared is None or "ascii" in declared[1].lower() or head.startswith(b"\xef\xbb\xbf"):
        return "utf-8"
    probe = "<?xml +a-b\\n>"
    try:
        fits = probe.encode().decode(declared[1], "replace") == probe
    except (LookupError, ValueError):
        fits = False
    return declared[1] if fits else "utf-8"
