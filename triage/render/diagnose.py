"""The text of `triage diagnose`: the kind of flake, what shows it, and one command."""

from triage.core.safe_text import safe_line
from triage.local.diagnose.report import FlakeReport
from triage.render.listing import labelled
from triage.render.words import at_most, count

_MAX_LISTED = 15
_ADVICE = {
    "order": "Make the polluter undo what it changes, or make this test set up what it needs.",
    "seed": "Look at the random values, or the order of a set, that this seed gives the test.",
    "random": "Look for timing, threads, the clock, the network and unseeded random numbers.",
    "always": "Debug it as an ordinary failure. If the job's error differs, look at this machine.",
    "not-reproduced": "Try the job's commit, packages and system. It may also need a busy machine.",
}
_STOPPED = {
    "budget": "The time ran out before the experiments were over. --budget gives more.",
    "interrupt": "Interrupted before the experiments were over.",
}


def render_flake_report(report: FlakeReport) -> str:
    width = max((len(each.what) for each in report.tried), default=0)
    tried = [
        f"{each.what:<{width}}  failed {each.failures} of {each.runs}" for each in report.tried
    ]
    polluters = report.polluters
    is_open = report.stopped and not report.confirmed
    rows = {
        "test": [report.test],
        "polluters" if len(polluters) > 1 else "polluter": at_most(polluters, _MAX_LISTED),
        "error": [report.error] if report.error else [],
        "in the job": [report.job_error] if report.job_error else [],
        "tried": [*tried, f"{count(report.runs, 'run')} of pytest in {report.seconds:.0f} s"],
        "packages": _packages(report) if report.kind in ("always", "not-reproduced") else [],
        "note": [*report.notes, *([_STOPPED[report.stopped]] if report.stopped else [])],
        "next": [] if is_open else [_ADVICE[report.kind]],
    }
    safe = ((label, [safe_line(each, 2000) for each in values]) for label, values in rows.items())
    text = labelled(f"{report.kind}: {_finding(report)}", safe)
    if not report.command:
        return text
    if len(polluters) > _MAX_LISTED:
        return f"{text}\n\nThe command that runs them all is long; --json has it."
    return f"{text}\n\n{safe_line(report.command, 100_000)}"


def _finding(report: FlakeReport) -> str:
    others = count(len(report.polluters), "other test")
    finding = {
        "order": f"It passes alone, and fails after {others}.",
        "seed": f"It fails with the seed {report.seed}, and passes with others.",
        "random": f"It fails in {report.rate or 0:.0%} of runs alone, with the seeds fixed.",
        "always": "It fails every time that it runs alone here.",
        "not-reproduced": "No way was found to make it fail here.",
    }[report.kind]
    is_doubtful = not report.confirmed and report.kind != "not-reproduced"
    return f"{finding} This is not confirmed." if is_doubtful else finding


def _packages(report: FlakeReport) -> list[str]:
    if report.packages is None:
        return ["Not compared: that needs a log in which the job installs or lists them."]
    lines = [
        f"{each.name} {each.job} in the job, {each.here or 'not installed'} here"
        for each in report.packages
    ]
    return at_most(lines, _MAX_LISTED) or ["The versions that the job's log shows are the same."]
