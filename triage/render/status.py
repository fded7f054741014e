"""The text of `triage status`."""

from collections import Counter, defaultdict

from triage.render import words
from triage.render.listing import issue_text, labelled, more_pages, table, time_text
from triage.render.suspects import suspect_lines
from triage.views.status import BranchStatus, Break, BrokenTest, GridCommit, JobOnCommit

_MAX_BREAKS, _MAX_LINES = 10, 6


def status_sentence(status: BranchStatus) -> str:
    """Return one sentence that says whether the branch is red, and since when."""
    name = f"{status.branch} of {status.repo}"
    if status.head is None:
        return f"No job is recorded for {name}. `triage sync` and `triage ingest` record jobs."
    failed = sum(job.result == "failed" for job in status.latest)
    total = words.count(len(status.latest), "job")
    if status.state == "red":
        since = ""
        if status.breaks:
            first = status.breaks[0]
            known = "" if first.suspects else "at least "
            since = f" since {known}{time_text(first.since)} ({first.first_failure[:7]})"
        return f"{name} is red{since}: {failed:,} of {total} failed."
    if status.state == "flaky-or-infra":
        return f"{name} has failed jobs, but only from flaky tests or infra."
    if status.state == "green":
        return f"{name} is green, as of {status.head[:7]}."
    return f"The state of {name} is unknown: none of its recent jobs ran to a result."


def status_text(status: BranchStatus, width: int) -> str:
    def jobs_with(*results: str) -> list[str]:
        return _job_lines([job for job in status.latest if job.result in results])

    rows = [
        ("failed", jobs_with("failed")),
        ("flaky", jobs_with("flaky")),
        ("infra", jobs_with("infra")),
        ("may fail", [f"{job}, failed with continue-on-error" for job in jobs_with("may-fail")]),
        ("no result", jobs_with("unknown")),
        ("swallowed", [f"{job}, green although tests failed" for job in jobs_with("swallowed")]),
        (
            "not run now",
            [f"{job}, failed when last run" for job in _job_lines(status.no_longer_run)],
        ),
    ]
    parts = [labelled(status_sentence(status), rows)]
    parts += map(_break_text, status.breaks[:_MAX_BREAKS])
    unlisted = status.more_failures + sum(len(e.failures) for e in status.breaks[_MAX_BREAKS:])
    if unlisted:
        more = words.count(unlisted, "more error")
        parts.append(f"The red jobs have {more}; `triage clusters` lists the latest.")
    if status.commits.items:
        commits = table(list(map(_commit_row, status.commits.items)), width)
        parts.append("\n".join([commits, *more_pages(status.commits)]))
    return "\n\n".join(parts)


def _job_lines(jobs: list[JobOnCommit]) -> list[str]:
    return words.at_most([f"{job.job} at {job.sha[:7]}" for job in jobs], _MAX_LINES)


def failures_by_error(found: Break) -> list[list[BrokenTest]]:
    by_error: dict[tuple[str | None, str], list[BrokenTest]] = defaultdict(list)
    for failure in found.failures:
        by_error[failure.cluster, "" if failure.cluster else failure.line].append(failure)
    return list(by_error.values())


def _break_text(found: Break) -> str:
    by_error = failures_by_error(found)
    rows = [("commits", suspect_lines(found.suspects) if found.suspects else ["no pass is known"])]
    for first, *others in by_error[:_MAX_LINES]:
        place = f"{first.test} in {first.job}" if first.test else first.job
        lines = [first.line, place + words.and_more(len(others))]
        rows.append((first.cluster or "error", lines))
        rows.append(("", [issue_text(first.issue)] if first.issue else []))
    if len(by_error) > _MAX_LINES:
        rows.append(("", [f"and {len(by_error) - _MAX_LINES:,} more; --json lists them."]))
    return labelled(f"Since {time_text(found.since)} ({found.first_failure[:7]})", rows)


def _commit_row(commit: GridCommit) -> dict[str, str]:
    jobs = [job for job in commit.jobs if job]
    counts = Counter(job.result for job in jobs)
    return {
        "COMMIT": commit.sha[:7],
        "TESTED": time_text(commit.time),
        "JOBS": ", ".join(f"{number:,} {result}" for result, number in sorted(counts.items())),
        "FAILED": ", ".join(job.job for job in jobs if job.result == "failed"),
    }
