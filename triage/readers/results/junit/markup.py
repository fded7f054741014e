"""Finds JUnit's tags in XML that need not be well-formed.

An XML parser stops at the first stray ampersand or control character, and loses every failure
after it. This scanner treats anything but JUnit's tags as text, and never expands entities.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from triage.core.document import Document
from triage.core.failure import InputError
from triage.core.redact import mask_private_keys
from triage.readers.results.stream import ClippedText, TextStream, decode, head_text

MAX_TAGS = 3_000_000
_ATTRIBUTE_CLIP_SIZE = 16_384
_MAX_ATTRIBUTES = 64

TAG_NAMES = (
    "testsuites?|testcase|failure|error|skipped|(?:flaky|rerun)(?:Failure|Error)|rerun"
    "|stackTrace|system-out|system-err|property"
)
_MARKUP = re.compile(
    r"<(?:(?P<special>!\[CDATA\[|!--|!ENTITY)"
    rf"|(?P<closes>/?)(?:\w{{1,20}}:)?(?P<name>{TAG_NAMES})(?=[\s/>]|\Z))"
)
_CDATA_END = re.compile(r"\]\]>")
_COMMENT_END = re.compile("-->")
_NAME_AND_VALUE = r"""([\w:.-]++)\s*+=\s*+(?:"([^"<]{0,2048}+)"|'([^'<]{0,2048}+)')"""
_SHORT_ATTRIBUTE = re.compile(_NAME_AND_VALUE)
_SHORT_TAG = re.compile(rf"(?:\s++{_NAME_AND_VALUE}){{0,{_MAX_ATTRIBUTES}}}+\s*+(?P<empty>/?)>")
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
class XmlTag:
    name: str
    attributes: dict[str, str]
    opens: bool
    closes: bool
    """Both are true for a self-closing tag."""
    line: int


class TagScanner:
    """Yields a file's tags. If the caller sets `text`, the text between tags is added to it."""

    def __init__(self, document: Document) -> None:
        self._stream = TextStream(decode(document, _encoding(document.head())))
        self.text: ClippedText | None = None
        self.first_broken_line: int | None = None

    def tags(self) -> Iterator[XmlTag]:
        for _ in range(MAX_TAGS):
            match = self._stream.search(_MARKUP, self.text)
            if match is None:
                return
            if match["name"]:
                yield self._tag(match["name"], closing=bool(match["closes"]))
            elif match["special"] == "!--":
                self._stream.search(_COMMENT_END)
            elif match["special"] == "![CDATA[":
                self._read_cdata()
            else:
                problem = "the XML declares entities (<!ENTITY), which are refused as unsafe"
                raise EntityDeclarationError(problem)
        raise InputError(f"past the limit of {MAX_TAGS:,} tags for a JUnit file")

    def _read_cdata(self) -> None:
        if self.text is None:
            self._stream.search(_CDATA_END)
            return
        literal = ClippedText(self.text.size)
        self._stream.search(_CDATA_END, literal)
        # The element's text is unescaped as a whole later, which must leave CDATA as it is.
        self.text.add(literal.text().replace("&", "&amp;"))

    def _tag(self, name: str, closing: bool) -> XmlTag:
        if short := self._stream.match(_SHORT_TAG):
            pairs = _SHORT_ATTRIBUTE.findall(short[0])
            attributes = {key: unescape(double or single) for key, double, single in pairs}
            empty = bool(short["empty"])
        else:
            attributes, empty = self._long_or_broken_tag()
        return XmlTag(name, attributes, not closing, closing or empty, self._stream.line)

    def _long_or_broken_tag(self) -> tuple[dict[str, str], bool]:
        """Return a tag's attributes, and whether it is self-closing."""
        attributes = {}
        for _ in range(_MAX_ATTRIBUTES):
            start = self._stream.match(_ATTRIBUTE_START)
            if start is None:
                break
            value = ClippedText(_ATTRIBUTE_CLIP_SIZE)
            # Half of a message is still useful, but half of a name would be a different test.
            if self._stream.search(_QUOTES[start[2]], value) or start[1] == "message":
                attributes[start[1]] = unescape(value.text())
        end = self._stream.match(_TAG_END)
        if end is None:
            self.first_broken_line = self.first_broken_line or self._stream.line
            end = self._stream.search(_BROKEN_TAG_END)
        return attributes, bool(end and end[0].endswith("/>"))


class EntityDeclarationError(InputError):
    """Refuses the whole file, whereas after other errors the results read so far are kept."""


def unescape(text: str) -> str:
    """Resolve XML's references, remove colour and control characters, and mask keys."""
    if "&" in text:
        text = _ESCAPE_REFERENCE.sub("\x1b", text)
        text = _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)
    if "[" in text:
        text = _COLOUR.sub("", text)
    return mask_private_keys(_CONTROL.sub("", text))


def _encoding(head: bytes) -> str:
    """Return the encoding that the XML declares, or UTF-8 if that cannot be right."""
    declared = _DECLARED_ENCODING.search(head_text(head[:1024]))
    if declared is None or "ascii" in declared[1].lower() or head.startswith(b"\xef\xbb\xbf"):
        return "utf-8"
    # The declaration was readable as ASCII, so an encoding that changes ASCII text is wrong.
    probe = "<?xml +a-b\\n>"
    try:
        fits = probe.encode().decode(declared[1], "replace") == probe
    except (LookupError, ValueError):
        fits = False
    return declared[1] if fits else "utf-8"
