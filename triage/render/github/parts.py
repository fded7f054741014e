"""Pieces of Markdown that comments and issues share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from urllib.parse import quote

from triage.environment.difference import EnvironmentChange
from triage.render.changes import what_changed
from triage.render.markdown import code
from triage.render.words import count

# GitHub's limit is 65,536 characters for a comment, and as many bytes for a check run.
MAX_BYTES = 60_000
_NAME_WIDTH = 200
_LEG = re.compile(r"([^()]+)\(([^()]+)\)([^()]*)")


def name(text: str, width: int = _NAME_WIDTH) -> str:
    """Text from outside, as one span of code. A line break would end the span."""
    return code(" ".join(cut(text, width).splitlines()))


def cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def link(own_words: str, url: str | None) -> str:
    return f"[{own_words}]({quote(url, safe=':/?#=&%.')})" if url else own_words


def some(items: list[str], most: int = 3) -> str:
    return ", ".join(items[:most]) + _more(len(items) - most)


def names(texts: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(texts))
    return ", ".join(map(name, distinct[:most])) + _more(len(distinct) - most)


def job_links(jobs: Mapping[str, str | None], most: int = 3) -> str:
    """Legs of one matrix share its name: "`test (…)` on `linux` (log), `macos` (log)"."""
    matrices: dict[str, dict[str, str]] = {}
    for job in islice(jobs, most):
        leg = _LEG.fullmatch(job)
        matrices.setdefault(f"{leg[1]}(…){leg[3]}" if leg else job, {})[job] = (
            leg[2] if leg else job
        )

    def linked(text: str, job: str) -> str:
        return name(text) + (f" ({link('log', jobs[job])})" if jobs[job] else "")

    groups = [
        f"{name(matrix)} on {', '.join(linked(values, job) for job, values in legs.items())}"
        if len(legs) > 1
        else "".join(linked(job, job) for job in legs)
        for matrix, legs in matrices.items()
    ]
    gap = ", " if len(groups) == min(len(jobs), most) else "; "
    return gap.join(groups) + _more(len(jobs) - most)


def job_names(jobs: Iterable[str], most: int = 3) -> str:
    return job_links(dict.fromkeys(jobs), most)


def moved(environment_change: EnvironmentChange) -> str:
    """Without its doubt, which the comment words as advice."""
    return what_changed(replace(environment_change, doubt=None), name)


def rows(facts: Mapping[str, str | None]) -> str:
    return "\n".join(f"- **{label}:** {value}" for label, value in facts.items() if value)


def folded(own_words: str, text: str, is_open: bool = False) -> str:
    return f"<details{' open' * is_open}><summary>{own_words}</summary>\n\n{text}\n\n</details>"


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def size(text: str) -> int:
    return len(text.encode())


def fitting(pieces: Iterable[str], total: int, room: int, noun: str, gap: str = "\n") -> str:
    """As many whole pieces as fit in `room` bytes, and then how many are left out."""
    kept: list[str] = []
    for piece in pieces:
        if (room := room - size(piece + gap)) < 0:
            break
        kept.append(piece)
    left_out = f"{count(total - len(kept), f'more {noun}')} not shown." * (len(kept) < total)
    return paragraphs(gap.join(kept), left_out)


def _more(number: int) -> str:
    return f" and {number:,} more" if number > 0 else ""
