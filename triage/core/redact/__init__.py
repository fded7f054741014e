"""Replaces secrets with `***`, and leaves the error text around them as it was.

Secrets are searched for in decoded text, and masked in the original. So colour codes and escapes
hide none, and they stay in a stored file. The number of lines never changes.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, AnyStr

import re2

from triage.core import search
from triage.core.redact import by_format, by_name, escapes
from triage.core.redact.by_format import PRIVATE_KEY, SecretSpan
from triage.core.redact.escapes import find_decoded

_MAX_PASSES = 4
# How often text may have been escaped, as JSON is in a string of JSON in an XML attribute.
_MAX_DEPTH = 4
# The inside of a quoted string, or the text between two of them.
_STRING = rb""""((?:[^"\\]|\\.)*+)"?|'((?:[^'\\]|\\.)*+)'?|((?:[^"'\\]|\\.)++)"""


def redact(text: str) -> str:
    is_suspect = may_hold_secret(text.encode(errors="surrogatepass"))
    return _as_text(redact_bytes, text) if is_suspect else text


def redact_bytes(chunk: bytes) -> bytes:
    """Redact a chunk of whole lines."""
    chunk = mask_private_keys(chunk)
    pieces = []
    done = 0
    for start, end in _candidate_lines(chunk):
        pieces += [chunk[done:start], _mask_all(chunk[start:end], _find_in_line)]
        done = end
    return b"".join([*pieces, chunk[done:]]) if pieces else chunk


def redact_xml_text(text: bytes, name: bytes = b"") -> bytes:
    """Redact the text of an XML element or attribute, which is the value of `name` if given."""
    if name and by_name.is_secret_value(name, text):
        return b"\n".join(b"***" if line.strip() else line for line in text.split(b"\n"))
    return _mask_all(text, lambda each: find_decoded(each, escapes.XML_REFERENCES, _find))


def may_hold_secret(text: bytes) -> bool:
    """Return False for nearly all text that is clean, at the cost of one quick scan."""
    return _prefilter().match(text) is not None


def mask_private_keys(text: AnyStr) -> AnyStr:
    """Mask the private keys that span several lines. It costs little, so call it on whole files.

    Any other secret is recognised from its line alone, but these only until the text is split.
    """
    if isinstance(text, str):
        return _as_text(mask_private_keys, text) if PRIVATE_KEY.decode() in text else text
    has_key = search.contains(text, PRIVATE_KEY)
    return _mask(text, by_format.find_private_keys(text)) if has_key else text


def _as_text(function: Callable[[bytes], bytes], text: str) -> str:
    data = text.encode(errors="surrogatepass")
    result = function(data)
    return text if result is data else result.decode(errors="surrogatepass")


@cache
def _prefilter() -> Any:
    """Return one RE2 pattern for all lines that may hold a secret, to scan clean text only once."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = True
    options.never_nl = True
    patterns = (*by_format.PREFILTERS, *by_name.PREFILTERS, escapes.PREFILTER)
    either = b"|".join(b"(?:%b)" % pattern for pattern in patterns)
    # Matched from where the search starts, RE2 needs no second automaton to run backwards.
    return re2.compile(rb"\C*?(?:%b)" % either, options)


def _candidate_lines(text: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each line that may hold a secret, without its line break."""
    end = 0
    while end < len(text) and (candidate := _prefilter().match(text, end)):
        start = text.rfind(b"\n", 0, candidate.end()) + 1
        end = text.find(b"\n", candidate.end()) + 1 or len(text)
        yield start, start + len(text[start:end].rstrip(b"\r\n"))


def _mask_all(text: bytes, find: Callable[[bytes], list[SecretSpan]]) -> bytes:
    # Masking one secret can uncover another that was run together with it.
    for _ in range(_MAX_PASSES):
        before, text = text, _mask(text, find(text))
        if text == before:
            break
    return text


def _mask(text: bytes, spans: list[SecretSpan]) -> bytes:
    pieces = []
    done = 0
    for start, end in sorted(set(spans)):
        if start >= done:
            pieces += [text[done:start], b"***"]
        done = max(done, end)
    return b"".join([*pieces, text[done:]])


def _find(text: bytes, depth: int = 0) -> list[SecretSpan]:
    """Return the secrets in any number of lines."""
    spans = by_format.find_private_keys(text) if PRIVATE_KEY in text else []
    for start, end in _candidate_lines(text):
        spans += _shifted(_find_in_line(text[start:end], depth), start)
    return spans


def _find_in_line(line: bytes, depth: int = 0) -> list[SecretSpan]:
    # The colour codes stay in a log, since they mark the scripts that the runner echoes.
    return find_decoded(line, escapes.COLOUR_CODES, partial(_find_in_plain_line, depth=depth))


def _find_in_plain_line(line: bytes, depth: int) -> list[SecretSpan]:
    spans = [*by_format.find_secrets(line), *by_name.find_secrets(line)]
    if depth == _MAX_DEPTH:
        return spans
    find = partial(_find, depth=depth + 1)
    if b"&" in line and re.search(escapes.XML_REFERENCES.pattern, line):
        spans += find_decoded(line, escapes.XML_REFERENCES, find)
    if b"\\" in line:
        # Each string is decoded by itself, so that a secret in it ends at its closing quote.
        for string in re.finditer(_STRING, line):
            inside = string.lastindex or 0
            if re.search(escapes.BACKSLASHES.pattern, string[inside]):
                found = find_decoded(string[inside], escapes.BACKSLASHES, find)
                spans += _shifted(found, string.start(inside))
    return spans


def _shifted(spans: list[SecretSpan], offset: int) -> list[SecretSpan]:
    return [(start + offset, end + offset) for start, end in spans]
