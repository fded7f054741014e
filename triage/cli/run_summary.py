"""Words what `triage run` has done, for the terminal and for a workflow's step summary."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from triage.bot.single_pass.metered_api import MeteredApi, Write
from triage.bot.single_pass.run import Outcome
from triage.core.safe_text import safe_line
from triage.render.markdown import code
from triage.render.words import at_most, count

_Quote = Callable[[str], str]
_MAX_WRITES, _MAX_PROBLEMS = 200, 20
# A fine-grained personal token cannot have it, and it only adds a job's annotations to its log.
_OPTIONAL_PERMISSION = "checks"
_ALL_PERMISSIONS = (
    "`actions: read`, `checks: read`, `contents: read`, `issues: write` and `pull-requests: write`"
)


@dataclass(frozen=True)
class Summary:
    repo: str
    outcome: Outcome
    api: MeteredApi

    @property
    def needs_a_person(self) -> bool:
        missing = self.api.missing_permissions.keys() - {_OPTIONAL_PERMISSION}
        return bool(missing) or not self.outcome.has_listed

    def as_text(self) -> str:
        return "\n".join([self._totals(str), *(f"- {line}" for line in self._lines(str))])

    def as_markdown(self) -> str:
        items = "".join(f"- {line}\n" for line in self._lines(code))
        return f"### ci-triage\n\n{self._totals(code)}\n\n{items}"

    def annotations(self) -> Iterator[str]:
        """Yield the workflow commands that show missing permissions on the run's page."""
        for name, level in self.api.missing_permissions.items():
            severity = "warning" if name == _OPTIONAL_PERMISSION else "error"
            yield f"::{severity} title=ci-triage::{_missing_permission(name, level)}"

    def _totals(self, quote: _Quote) -> str:
        if other := self.outcome.left_to:
            return (
                f"{quote(self.repo)} is left to {quote(safe_line(other))}, which has posted "
                "triage's results there in the last week. If the token is that account's own, "
                "name it with --login."
            )
        runs, changes = count(self.outcome.runs_read, "run"), count(len(self.api.writes), "change")
        made = "would make" if self.api.is_dry_run else "made"
        requests = count(self.api.requests, "request")
        return f"Read {runs} of {quote(self.repo)}, and {made} {changes}, with {requests}."

    def _lines(self, quote: _Quote) -> Iterator[str]:
        outcome = self.outcome
        for name, level in self.api.missing_permissions.items():
            yield _missing_permission(name, level)
        if self.api.missing_permissions:
            # The first refusal hides the others, and each would take one more run to find.
            yield f"In all, it needs {_ALL_PERMISSIONS}."
        yield from at_most([_describe(write, quote) for write in self.api.writes], _MAX_WRITES)
        warnings = [f"Warning: {quote(safe_line(each, 500))}" for each in outcome.problems]
        yield from at_most(warnings, _MAX_PROBLEMS)
        if outcome.left_to:
            return
        if outcome.paused_until:
            yield f"GitHub's rate limit is used up until {outcome.paused_until:%H:%M} UTC."
        if outcome.tasks_left:
            yield f"Left for the next pass: {count(outcome.tasks_left, 'task')}."
        if outcome.past_runs_left:
            yield (
                f"History left for later passes: {count(outcome.past_runs_left, 'run')}. "
                "Issues and the weekly report wait for it."
            )


def _missing_permission(name: str, level: str) -> str:
    return (
        f"The token lacks a permission. Add the line `{name}: {level}` under `permissions:` in the "
        "workflow, or grant that to a personal token."
    )


def _describe(write: Write, quote: _Quote) -> str:
    """Return a line such as "Comment on #12: URL"."""
    number = "".join(re.findall(r"/(\d+)", write.path))
    title = quote(safe_line(str(write.fields.get("title", ""))))
    verb = {"closed": "Close", "open": "Reopen"}.get(write.fields.get("state", ""), "Edit")
    words = {
        "POST issues": f"Open the issue {title}",
        "PATCH issues/N": f"{verb} issue #{number}",
        "POST issues/N/comments": f"Comment on #{number}",
        "PATCH issues/comments/N": "Edit a comment",
        "DELETE issues/comments/N": "Delete a comment that was posted twice",
        "POST issues/comments/N/reactions": "React to a command",
        "POST actions/runs/N/rerun-failed-jobs": f"Re-run the failed jobs of run {number}",
    }
    request = f"{write.method} {re.sub(r'-?[0-9]+', 'N', write.path)}"
    line = words.get(request, f"{write.method} {write.path}")
    return f"{line}: {safe_line(write.url)}" if write.url else line
