"""Remove the timestamps, colours and prefixes that CI runners and launchers add to output.

No line is added or removed, so line numbers stay valid.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from triage.core import search
from triage.core.prefixes import KNOWN_PREFIXES, STEP_HEADER, PrefixRemover

# Longer lines keep their two ends: a crash message is often glued to the end of a long line.
MAX_LINE_BYTES = 1 << 20
# Blocks of this size stay in the processor's cache from one pass to the next.
_BLOCK_BYTES = 128 << 10
_MIN_STEP_BYTES = 16 << 10
_BOM, _NO_BREAK_SPACE = b"\xef\xbb\xbf", b"\xc2\xa0"
# Each pattern starts with a literal, which `re` finds far faster than a line anchor.
_LINE_START = re.compile(rb"\n(?:20.{25}+Z |)(?:%b|)" % KNOWN_PREFIXES)
_ESCAPE = re.compile(
    rb"\x1b(?:\[[0-9;:?]{0,40}+[@-~]|[\]_][^\x07\x1b\n]{0,2000}+(?:\x07|\x1b\\)|\(B|[=>78M])"
)
_SPELLED_ESCAPE = re.compile(rb"\^\[(?:\[[0-9;?]{0,40}+[mKGJAhl]|_bk;t=\d++\^G)")
# Only this mark tells Travis's `$ command` from one that a program echoes, as Yarn does.
_TRAVIS_COMMAND = re.compile(rb"travis_time:start:\w++\r*+(\n?)\$ ")
_TRAVIS_MARK = re.compile(rb"travis_(?:time|fold):(?:start|end):[^\r\n]{0,200}+\r?")
_ERROR_WORD = re.compile(rb"(?i)error|fatal|fail|killed|traceback")


def clean_chunks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield cleaned chunks of whole lines. Each line starts with its line break."""
    return map(PrefixRemover().remove, map(clean, _blocks(with_line_feeds(iter(chunks)))))


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield whole lines, cut at the same places however they arrive, as prefixes are sampled."""
    pending = b"\n"
    for chunk in chunks:
        pending += chunk
        start = 0
        # Enough is left over to infer the prefix of a step that ends the log.
        while (cut := pending.find(b"\n", start + _BLOCK_BYTES, -_MIN_STEP_BYTES)) >= 0:
            header = search.rfind(pending, STEP_HEADER[1:], cut - _MIN_STEP_BYTES, cut)
            if header >= 0 and (line := pending.rfind(b"\n", start, header)) > start:
                cut = line
            yield pending[start:cut]
            start = cut
        pending = pending[start:]
        if len(pending) - (last := pending.rfind(b"\n")) > 2 * MAX_LINE_BYTES:
            pending = pending[: last + MAX_LINE_BYTES // 2] + b" " + pending[-MAX_LINE_BYTES // 2 :]
    if pending := pending.removesuffix(b"\n"):
        yield pending


def with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Convert CR line endings to LF if the first megabyte has no LF.

    In any other log, a lone CR redraws the line, as progress bars do.
    """
    head = b""
    for chunk in chunks:
        head += chunk
        if b"\n" in chunk or len(head) >= MAX_LINE_BYTES:
            break
    is_cr = head.find(b"\n", 0, MAX_LINE_BYTES) < 0 <= head.find(b"\r", 0, MAX_LINE_BYTES)
    for chunk in chain([head], chunks):
        yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if is_cr else chunk


def clean(text: bytes) -> bytes:
    """Clean whole lines, each of which starts with its line break."""
    # The mark is mostly near the start, so the rest of the text need not be searched again.
    if (last := search.rfind(text, _BOM)) >= 0:
        text = text[:last].replace(_BOM, b"") + text[last + len(_BOM) :]
    if search.contains(text, _NO_BREAK_SPACE):
        text = text.replace(_NO_BREAK_SPACE, b" ")
    if b"\0" in text:
        text = text.replace(b"\0", b"")
    if b"\x1b" in text:
        text = _ESCAPE.sub(b"", text)
    if search.contains(text, b"^["):
        text = _SPELLED_ESCAPE.sub(b"", text)
    if b"\r" in text and search.contains(text, b"travis_"):
        text = _TRAVIS_MARK.sub(b"", _TRAVIS_COMMAND.sub(rb"\1[command]", text))
    # Terminals and web pages add blanks to the ends of lines that are copied from them.
    text = b"\n".join(map(bytes.rstrip, _LINE_START.split(text)))
    return _without_redraws(text) if b"\r" in text else text


def _without_redraws(text: bytes) -> bytes:
    """Reduce each line that CRs redraw to its last error, or else to its last state."""
    pieces: list[bytes] = []
    done = 0
    while (redraw := text.find(b"\r", done)) >= 0:
        start = text.rfind(b"\n", done, redraw) + 1
        end = text.find(b"\n", redraw)
        end = len(text) if end < 0 else end
        states = [*filter(None, map(bytes.rstrip, text[start:end].split(b"\r")))] or [b""]
        errors = (state for state in reversed(states) if _ERROR_WORD.search(state))
        state = next(errors, states[-1]) if len(states) > 1 else states[0]
        pieces += (text[done:start], _LINE_START.sub(b"", b"\n" + state))
        done = end
    return b"".join([*pieces, text[done:]])
