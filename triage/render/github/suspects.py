"""The part of an issue that lists the commits in which a branch broke."""

from triage.blame.culprit import Suspects
from triage.render.github import parts
from triage.render.markdown import folded, join_within, paragraphs
from triage.render.suspects import commit_line, commits_to_list, conclusion
from triage.render.words import count

_MAX_UNFOLDED_COMMITS = 5
_MAX_BYTES = 10_000


def suspects_section(suspects: Suspects, repo_url: str) -> str:
    """Return the likely culprit or why there is none, and a list that links each commit."""
    if suspects.last_pass == suspects.first_failure:
        # The facts already say that the code did not change, and which packages did.
        return ""
    lines = []
    for commit in commits_to_list(suspects):
        link = parts.link(parts.name(commit.sha[:7]), f"{repo_url}/commit/{commit.sha}")
        lines.append(f"- {commit_line(commit, parts.name, link)}")
    listing = ""
    if lines:
        title = f"{count(len(lines), 'commit')} since the last pass"
        text = join_within(lines, len(lines), _MAX_BYTES, "commit")
        listing = folded(title, text, is_open=len(lines) <= _MAX_UNFOLDED_COMMITS)
    return paragraphs(conclusion(suspects, parts.name), listing)
