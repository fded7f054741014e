"""The text of `triage log`."""

from triage.render.listing import time_text
from triage.render.terminal import escape_commands
from triage.views.log import LogView

_WHY_ONLY_EXCERPT = {
    "not-stored": "Its log is pruned or was never stored, so this is the excerpt that was kept.",
    "no-line": "Its place in the file is not known, so this is the excerpt that was kept.",
}


def log_note(log: LogView) -> str | None:
    """Return a sentence that says why lines may be missing, if they may."""
    if log.only_excerpt:
        return _WHY_ONLY_EXCERPT[log.only_excerpt]
    return (
        "The log was too large to keep whole, so some lines may be blank." if log.is_cut else None
    )


def log_text(log: LogView) -> str:
    failure = log.failure
    place = f"PR #{failure.pr}" if failure.pr else failure.branch
    heading = [
        f"Log of {failure.job} on {place} at {failure.sha[:7]}, {time_text(failure.time)}",
        f"Test {failure.test}" if failure.test else None,
        failure.url,
        log_note(log),
    ]
    lines = [*filter(None, heading), ""]
    width = max((len(str(line.number or "")) for line in log.lines.items), default=0)
    for line in log.lines.items:
        mark = ">" if line.is_reason else " "
        lines.append(f"{mark} {line.number or '':>{width}} | {line.text}".rstrip())
    return "\n".join(map(escape_commands, lines))
