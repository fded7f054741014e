"""What changed since the last green run, in words."""

from __future__ import annotations

from collections.abc import Callable

from triage.environment.difference import EnvironmentChange
from triage.render.words import count

_MAX_CHANGES = 4
_DOUBTS = {
    "only-here": "It has failed only with this change so far, so the change may be the cause.",
    "edits-code": "This change edits the test or code in its stack, so look there first.",
    "edits-pins": "This change edits pins, images or workflows: it likely made that move itself.",
}


def what_changed(change: EnvironmentChange, quote: Callable[[str], str] = str) -> str:
    """`quote` makes a name or a version from a log safe in the format at hand."""
    if (suspect := change.suspect) is None:
        if change.others:
            return f"{count(change.others, 'version')} moved, none with a known bearing on it."
        if change.unmatched:
            return "No version that both runs list has moved."
        return "Nothing moved in the environment."
    shown = list(change.changes[:_MAX_CHANGES])
    if suspect not in shown:
        shown[-1] = suspect
    moved = ", ".join(f"{quote(c.name)} {quote(c.old)} -> {quote(c.new)}" for c in shown)
    rest = change.others + len(change.changes) - len(shown)
    none = "no other version that both runs list" if change.unmatched else "nothing else"
    sentences = [f"{moved}; {f'{rest:,} more' if rest else none} moved."]
    if change.other_prs:
        since = f"{quote(suspect.name)} {quote(suspect.new)}"
        sentences.append(f"Also failing on {count(change.other_prs, 'other PR')} since {since}.")
    if change.doubt:
        sentences.append(_DOUBTS[change.doubt])
    return " ".join(sentences)
