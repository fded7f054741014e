"""Find a `/triage` command in a comment."""

from __future__ import annotations

import re

_MOST_WORDS = 3
_WORD = re.compile(r"[a-z0-9]{1,64}")


def parse_command(body: str) -> list[str] | None:
    """The command's words. Only the first line counts, so a quoted or pasted log gives none."""
    words = body.strip().partition("\n")[0].lower().split()[:_MOST_WORDS]
    if words[:1] != ["/triage"]:
        return None
    plain = (word.strip("`.,:") for word in words[1:])
    return [word if _WORD.fullmatch(word) else "?" for word in plain] or ["?"]
