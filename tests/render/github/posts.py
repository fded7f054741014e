"""Every kind of post, from records in which all that comes from outside is one given text.

The text skips the readers, which would cut it and take its line breaks out.
"""

from dataclasses import replace
from datetime import UTC, datetime

from classifiers.evidence import Evidence
from classifiers.verdict import FailureRate, Reason, Verdict
from triage.analysis.diagnose import link_downstream
from triage.analysis.results import Diagnosis, JobResult
from triage.blame.relevance import RelatedChange
from triage.core.actions import WorkflowJob, WorkflowRun
from triage.core.failure import Failure, Frame, ParsedJob
from triage.environment.difference import EnvironmentChange, VersionChange
from triage.fingerprint.signature import signature_of
from triage.views.checks import Checks
from triage.views.issues.plan import PlannedIssue
from triage.views.issues.problem import (
    FailureHistory,
    GreenCommit,
    Occurrence,
    Problem,
    ProblemDetails,
    fingerprint_tags,
    tag,
)
from triage.views.pull_request import PullRequestSummary

URL = "https://github.example/acme/models"
NOW = datetime(2026, 1, 2, tzinfo=UTC)
RUN = WorkflowRun(
    1, 1, "ci.yml", "CI", "pull_request", "a" * 40, "topic", None, NOW, NOW, "failure", URL
)
PROBLEM_KINDS = ("broken", "never", "intermittent", "flaky", "infra", "runner")
VERDICTS = {
    "new": Verdict("real", "test", "default", ()),
    "unexplained": Verdict("unknown", "timeout", "default", ()),
    "doubtful": Verdict("infra", "network", "model", ()),
    "broken": Verdict("real", "test", "history", (), preexisting=True),
    "flaky": Verdict("flaky", "test", "retry", ()),
    "infra": Verdict("infra", "driver", "rule", ()),
    "intermittent": Verdict("real", "test", "history", (), intermittent=FailureRate(2, 9)),
}
_SIGNATURE = signature_of(Failure("KeyError"))


def failure(attribution, text="text", number=0, environment_change=None, **changes):
    reasons = (
        Reason.of("rule", summary="A rule matched", id="own-rule"),
        Reason.of("on-base", branch=text, sha=text),
        Reason.of("dependency-fix", packages=text),
        Reason.of("corrected", who=text, day="2026-01-02"),
        Reason.of("model", outcome="infra", confidence="90%", terms=text),
    )
    parsed = Failure(
        text,
        "test",
        f"{text}.py::{number}{text}",
        error_type=text,
        frames=(Frame(text, text, 7),),
        excerpt=f"{text}\nbefore\n{text}\n{text}",
        document=text,
        step=text,
        details=dict.fromkeys(("op", "signal", "versions", "location"), text)
        | {"status": f"{text}!"},
    )
    verdict = replace(VERDICTS[attribution], reasons=reasons)
    return Diagnosis(
        replace(parsed, **changes),
        _SIGNATURE,
        Evidence("test"),
        verdict,
        cluster=f"{list(VERDICTS).index(attribution)}{number:07x}",
        environment_change=environment_change,
        related_changes=(RelatedChange(text, "pin", package=text),),
    )


def update(text, **options):
    return EnvironmentChange(
        "b" * 40, (VersionChange(text, f"1{text}", f"2{text}"),) * 4, **options
    )


def downstream_failure(kind="other"):
    """Return the failure of a job that lacks an artifact or, for `downstream`, of a gate job."""
    verdict = Verdict("unknown", "downstream", "rule", ())
    return Diagnosis(Failure("Artifact not found", kind), _SIGNATURE, Evidence(kind), verdict)


def run_job(name):
    return WorkflowJob(1, 1, 1, name, "failure", NOW, NOW, name, (), f"{URL}/job/1")


def summary_of(jobs, warnings=(), **others):
    """`jobs` maps names to failures."""
    results = [
        JobResult(ParsedJob(name, name, warnings=list(warnings)), own) for name, own in jobs.items()
    ]
    link_downstream(results)
    checks = Checks(RUN.sha, [RUN], **others)
    for result in results:
        checks.add_failed(RUN, run_job(result.job.name), result)
    return PullRequestSummary(checks)


def every_attribution(text, each=1):
    jobs = {
        f"{text} ({attribution}, {leg} {text})": [
            failure(attribution, text, n) for n in range(each)
        ]
        for attribution in VERDICTS
        for leg in ("linux", "macos")
    }
    after_update = [
        failure("new", text, each, update(text, doubt="only-here"), test=None),
        failure("new", text, each + 1, update(text, other_prs=2), details={"reproduce": text}),
        failure("new", text, each + 2, update(text, other_prs=2), line=f"other {text}"),
    ]
    return summary_of(
        {text: after_update} | jobs | {f"after {text}": [downstream_failure()]},
        [f"the artifact {text} was not read"] * each,
        passed=[f"{text} (green, windows)"],
        running=[f"{n}{text}" for n in range(each)],
        ignored=[run_job(f"{n}{text}") for n in range(each)],
    )


def problem_details(kind, text, number=0, environment_change=None):
    example = failure(
        "infra" if kind in ("infra", "runner") else "new", text, number, environment_change
    )
    occurrence = Occurrence(
        **dict.fromkeys(("run", "leg", "workflow", "name", "branch", "runner"), text),
        **dict.fromkeys(("event", "pr", "author")),
        **dict.fromkeys(("position", "attempt", "job_id"), number),
        time=NOW,
        sha=RUN.sha,
        from_fork=False,
        runner_labels=(),
        url=f"{URL}/job/{number}",
        swallowed=False,
        test=example.failure.test,
        verdict=example.verdict.outcome,
        cause=example.verdict.cause,
        proves_flake=True,
        decision={},
        cluster=example.cluster,
        fingerprint=f"{number:016x}",
    )
    tags = fingerprint_tags(kind, text, [occurrence.fingerprint])
    problem = Problem(kind, text, [occurrence], tags, last_green=GreenCommit("b" * 40, NOW, 1))
    if kind == "intermittent":
        problem.history = FailureHistory([occurrence], 9, problem.last_green)
    return ProblemDetails(problem, example, [], text)


def planned_issue(problems, summary=None):
    tags = {tag("run", "1")}.union(*(each.problem.tags for each in problems))
    return PlannedIssue(None, problems, {summary} if summary else tags, summary)
