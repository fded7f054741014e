"""Pieces of Markdown that comments and issues share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from urllib.parse import quote

from triage.core.names import JobName
from triage.environment.difference import EnvironmentChange
from triage.render.markdown import code
from triage.render.words import and_more, cut, what_changed

# GitHub's limit is 65,536 characters for a comment, and as many bytes for a check run.
MAX_BYTES = 60_000


def name(text: str, width: int = 200) -> str:
    """Return a name or other untrusted text as a code span on one line, cut to `width`."""
    return code(" ".join(cut(text, width).splitlines()))


def names(texts: Iterable[str], most: int = 3) -> str:
    """Return the first few distinct texts as code spans, and how many more there are."""
    distinct = list(dict.fromkeys(texts))
    return ", ".join(map(name, distinct[:most])) + and_more(len(distinct) - most)


def link(label: str, url: str | None) -> str:
    """Return a link, or just `label` without a URL. It is not escaped, so it must be our text."""
    return f"[{label}]({quote(url, safe=':/?#=&%.')})" if url else label


def job_links(urls: Mapping[str, str | None], most: int = 3) -> str:
    """List the first few jobs, each with a link to its log. `urls` is keyed by job name.

    Jobs of one matrix are grouped, as in "`test (…)` on `linux` (log), `macos` (log)".
    """
    matrices: dict[str, dict[str, str]] = defaultdict(dict)
    for job in islice(urls, most):
        parsed = JobName.parse(job)
        matrices[parsed.template or job][job] = parsed.matrix_text if parsed.template else job

    def with_link(text: str, job: str) -> str:
        return f"{name(text)} ({link('log', urls[job])})" if urls[job] else name(text)

    groups, separator = [], ", "
    for matrix, jobs in matrices.items():
        if len(jobs) > 1:
            listed = ", ".join(with_link(values, job) for job, values in jobs.items())
            groups.append(f"{name(matrix)} on {listed}")
            separator = "; "
        else:
            groups += [with_link(job, job) for job in jobs]
    return separator.join(groups) + and_more(len(urls) - most)


def job_names(jobs: Iterable[str], most: int = 3) -> str:
    """List the first few jobs as `job_links` does, without links."""
    return job_links(dict.fromkeys(jobs), most)


def version_changes(change: EnvironmentChange) -> str:
    """Say which versions changed. Whether to suspect the PR instead is left to the advice."""
    return what_changed(replace(change, doubt=None), name)
