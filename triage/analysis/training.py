"""Turn a labels file, or recorded jobs, into examples to train a repository's own model on."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from classifiers.learning.model import VERDICTS, Example
from classifiers.rule import Rule
from classifiers.rulebook import RuleBook, built_in_rules
from triage.analysis.diagnose import diagnose
from triage.analysis.merge import read_job
from triage.analysis.pipeline import refusal
from triage.analysis.results import JobResult
from triage.analysis.suggest import job_hint, job_text
from triage.core.failure import InputError
from triage.core.text import decode_text
from triage.inputs import open_source

_MAX_BYTES = 64 << 20
_SAMPLE = '{"file": "logs/1.log", "verdict": "real"}'


@dataclass(slots=True)
class LabelsFile:
    """The examples that a labels file gave, and the lines that gave none."""

    examples: list[Example] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)
    """An error message for each bad line, by line number."""
    skipped: dict[int, str] = field(default_factory=dict)
    """A note for each line whose log has no failure to learn from, by line number."""


@dataclass(frozen=True, slots=True)
class _LogLabel:
    line_number: int
    path: Path
    verdict: str
    time: datetime | None


def example_of(job: JobResult, verdict: str, rules: Sequence[Rule] = ()) -> Example:
    """Return the job as an example of `verdict`, with the infra cause of a rule or correction."""
    infra = (each.verdict for each in job.failures if each.verdict.outcome == verdict == "infra")
    causes = (each.cause for each in infra if each.basis in ("rule", "correction"))
    cause = next((each for each in causes if each != "downstream"), None)
    return Example(job_text(job), verdict, cause, job_hint(job, rules or built_in_rules()))


def examples_from_labels(
    file: Path, rules: RuleBook, progress: Callable[[str], None] = lambda _: None
) -> LabelsFile:
    """Read each labelled log, oldest first. Raise InputError if `file` itself cannot be read."""
    labels, faults = _read_labels(file)
    result = LabelsFile(faults=faults)
    for count, label in enumerate(labels, 1):
        progress(f"Reading log {count:,} of {len(labels):,}")
        try:
            job = _only_failed_job(label.path, rules)
        except Exception as error:
            reason = refusal(str(label.path), error).message
            result.faults[label.line_number] = f"{label.path.name}: {reason}"
            continue
        if job:
            result.examples.append(example_of(job, label.verdict, rules.rules))
        else:
            result.skipped[label.line_number] = f"{label.path.name} shows no failure of its own"
    return result


def _only_failed_job(path: Path, rules: RuleBook) -> JobResult | None:
    with open_source(str(path)) as job_files:
        jobs = [diagnose(read_job(str(path), files, rules.excuses), rules) for files in job_files]
    failed = [job for job in jobs if job.failures and not job.is_downstream]
    if len(failed) > 1:
        raise InputError(f"holds {len(failed)} failed jobs, and a label is for one")
    return failed[0] if failed else None


def _read_labels(file: Path) -> tuple[list[_LogLabel], dict[int, str]]:
    """Return the good lines' labels, oldest first, and an error message for each bad line."""
    labels: dict[Path, _LogLabel] = {}
    faults: dict[int, str] = {}
    for number, line in enumerate(_read_lines(file), 1):
        if not (line := line.strip().lstrip("\ufeff")) or line.startswith("#"):
            continue
        try:
            label = _parse_label(line, number, file.parent)
        except InputError as error:
            faults[number] = str(error)
            continue
        # A log counts once, or the model could be both trained and tested on it.
        first = labels.setdefault(label.path, label)
        if first.verdict != label.verdict:
            faults[number] = f"line {first.line_number} calls the same log {first.verdict}"
    undated = [label for label in labels.values() if label.time is None]
    if len(undated) == len(labels):
        return undated, faults
    faults |= {label.line_number: "has no `time`, though other lines do" for label in undated}
    dated = {label: label.time for label in labels.values() if label.time}
    return sorted(dated, key=dated.__getitem__), faults


def _read_lines(file: Path) -> list[str]:
    try:
        with file.open("rb") as stream:
            content = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the labels in {file}: {error.strerror}") from None
    if len(content) > _MAX_BYTES:
        raise InputError(f"{file} is larger than {_MAX_BYTES >> 20} MB")
    text = decode_text(content)
    if text.lstrip().startswith("["):
        raise InputError(f"{file} is a JSON list; write one object a line, such as {_SAMPLE}")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _parse_label(line: str, number: int, folder: Path) -> _LogLabel:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        entry = None
    if not isinstance(entry, dict):
        raise InputError(f"not a JSON object on one line, such as {_SAMPLE}")
    name, verdict = entry.get("file"), entry.get("verdict")
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise InputError("needs a `file`: the path of a log, relative to the labels file")
    if not isinstance(verdict, str) or verdict.strip().lower() not in VERDICTS:
        raise InputError(f"`verdict` must be real, infra or flaky, not {json.dumps(verdict):.40}")
    path = _find_log(folder.absolute(), name)
    return _LogLabel(number, path, verdict.strip().lower(), _parse_time(entry.get("time")))


def _find_log(folder: Path, name: str) -> Path:
    """Return the log's path, allowing for spaces around the name and for Windows backslashes."""
    try:
        for spelling in (name, name.strip().replace("\\", "/")):
            if (folder / spelling).exists():
                return (folder / spelling).resolve()
    except OSError as error:
        raise InputError(f"{name:.200}: {error.strerror}") from None
    raise InputError(f"{name}: no such file, relative to the labels file")


def _parse_time(value: Any) -> datetime | None:
    if value is None:
        return None
    try:
        time = datetime.fromisoformat(value.strip())
    except (AttributeError, ValueError):
        expected = "ISO 8601, such as 2026-01-31T12:00:00Z"
        raise InputError(f"`time` must be {expected}, not {json.dumps(value):.40}") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
