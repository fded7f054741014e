"""Weaken the candidates for a failure's reason that a green log of the same job has too."""

import re
from collections import Counter
from dataclasses import replace

from triage.analysis.headlines import may_be_ranked
from triage.analysis.results import Candidate, Diagnosis, Headline, JobResult
from triage.core.clean_log import clean_chunks
from triage.core.document import Document

# Times, sizes, addresses, ids and temporary names, which are replaced by "0" to compare two lines.
# Short whole numbers stay, so that a 404 differs from a 503.
_VARYING = re.compile(
    rb"\d(?:x[0-9a-fA-F]++|\d*+(?:[-:.,T]\d++)++|\d{3,}+|\d*+(?= ?m?s\b))|tmp\w{6,}+"
)
# How many lines a traceback, or a burst of errors, may extend from a failure's own lines.
CONTEXT_LINES = 100
_MAX_SUBSTRING_SEARCHES = 50
# Taken from a score, which divides the line's odds by about 50.
_PENALTY = 4.0


def can_be_weakened(diagnosis: Diagnosis) -> bool:
    return may_be_ranked(diagnosis) and not (diagnosis.failure.test or diagnosis.failure.document)


def weaken_shared_lines(
    job: JobResult, red: Document, green: Document
) -> list[tuple[Diagnosis, str]]:
    """Choose the headlines again. Return each failure that had a shared line, with that line."""
    lines_of = {
        (index, line): _identifying_lines(diagnosis, line)
        for index, diagnosis in enumerate(job.failures)
        if can_be_weakened(diagnosis)
        for line in {diagnosis.shown.line, *(each.line for each in diagnosis.candidates)}
    }
    wanted = set().union(*lines_of.values()) - {b""}
    in_green = count_masked_lines(green, wanted, wanted)
    in_red = count_masked_lines(red, set(in_green), set(in_green))
    # An error that the green run survives may be the cause if it now comes twice as often.
    harmless = {line for line in in_green if in_red[line] < 2 * in_green[line]}
    shared = {key for key, lines in lines_of.items() if lines <= harmless}
    found = []
    for index in sorted({index for index, _ in shared}):
        diagnosis = job.failures[index]
        if (index, diagnosis.shown.line) in shared:
            found.append((diagnosis, diagnosis.shown.line))
        if diagnosis.headline:
            lines = {each.line for each in diagnosis.candidates if (index, each.line) in shared}
            diagnosis.headline = _weakened(diagnosis.headline, lines)
    return found


def _identifying_lines(diagnosis: Diagnosis, line: str) -> set[bytes]:
    """Return the masked line with its frames, since another stack makes it another error."""
    failure, lines = diagnosis.failure, [line]
    if line == failure.line:
        functions = [frame.function for frame in failure.frames if frame.function]
        lines += (text for text in failure.excerpt.split("\n") if any(f in text for f in functions))
    return {mask(each.encode()) for each in lines}


def _weakened(headline: Headline, lines: set[str]) -> Headline:
    def weakened(candidate: Candidate) -> Candidate:
        if candidate.line not in lines:
            return candidate
        return replace(candidate, score=round(candidate.score - _PENALTY, 2), in_green_log=True)

    candidates = sorted(map(weakened, headline.candidates), key=lambda each: -each.score)
    best = candidates[0]
    excerpt = headline.excerpt if best.line in headline.excerpt else best.line
    return Headline(best.line, best.line_number, excerpt, tuple(candidates))


def mask(line: bytes) -> bytes:
    return _VARYING.sub(b"0", line).strip()


def count_masked_lines(log: Document, wanted: set[bytes], errors: set[bytes]) -> Counter[bytes]:
    """Count the `wanted` masked lines, in the chunks of the log that may hold one of `errors`."""
    counts: Counter[bytes] = Counter()
    if not wanted:
        return counts
    # Masking is slow, so first search each chunk for the longest unmasked part of each error.
    substrings = {max(error.split(b"0"), key=len) for error in errors}
    skipped_tail = b""
    for chunk in clean_chunks(log.chunks()):
        if len(substrings) > _MAX_SUBSTRING_SEARCHES or any(each in chunk for each in substrings):
            lines = map(bytes.strip, mask(skipped_tail + chunk).split(b"\n"))
            counts.update(filter(wanted.__contains__, lines))
            skipped_tail = b""
        else:
            # A traceback may begin in this chunk and end in the next.
            skipped_tail = b"\n".join(chunk.rsplit(b"\n", CONTEXT_LINES)[1:])
    return counts
