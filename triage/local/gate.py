"""Decide whether a test command that failed may pass `triage gate`. When in doubt, it may not."""

import mmap
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from classifiers.verdict import Verdict
from triage.analysis.pipeline import Classifier
from triage.analysis.quarantine import Entry, Quarantine
from triage.analysis.results import Classification, Diagnosis, JobResult
from triage.core.clean_log import clean_chunks
from triage.core.document import Document, JobFiles
from triage.core.failure import InputError
from triage.inputs import open_source
from triage.readers.log.run_end import RunEnd, read_run_end

_CHUNK_BYTES = 1 << 20


@dataclass(slots=True)
class GateDecision:
    problems: list[str] = field(default_factory=list)
    """What keeps the run from passing, whichever tests failed."""
    quarantined: list[tuple[str, Entry]] = field(default_factory=list)
    allowed: list[tuple[str, Verdict]] = field(default_factory=list)
    refused: list[tuple[str, str]] = field(default_factory=list)
    """Each other failure's test, and why it is not let through."""

    @property
    def passes(self) -> bool:
        return bool(self.quarantined or self.allowed) and not (self.problems or self.refused)


class ResultFiles:
    """The files that a command is to write. Create it before the command starts."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._before = {file: _version(file) for path in paths for file in _files_at(path)}

    def written(self) -> list[str]:
        """Return the files, or raise InputError if one is missing or was not written since."""
        found: list[str] = []
        for path in self._paths:
            if not (files := _files_at(path)):
                raise InputError(f"the command wrote no result file at {path}")
            for file in files:
                if _version(file) == self._before.get(file):
                    raise InputError(f"{file} is stale: the command did not write it")
            found += map(str, files)
        return found


def read_run(
    log: Path, results: Sequence[str], command: Sequence[str], status: int, classifier: Classifier
) -> tuple[RunEnd, JobResult]:
    """Return how the run ended, and its failures. This adds the command's status to `log`."""
    with log.open("rb") as raw, TemporaryFile() as cleaned:
        cleaned.writelines(clean_chunks(_chunks(raw)))
        cleaned.write(b"\n")
        cleaned.flush()
        with mmap.mmap(cleaned.fileno(), 0, access=mmap.ACCESS_READ) as output:
            end = read_run_end(output, command, status)
    with log.open("r+b") as raw, ExitStack() as stack:
        # With the runner's line for a failed step, the output is read as it would be in a CI log.
        raw.seek(0, 2)
        raw.write(b"##[error]Process completed with exit code %d.\n" % status)
        raw.flush()
        files = JobFiles(
            log=Document(log.name, lambda: _chunks(stack.enter_context(log.open("rb"))))
        )
        for path in results:
            try:
                jobs = stack.enter_context(open_source(path))
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            if any(job.log for job in jobs):
                raise InputError(f"{path} is not a result file")
            files.artifacts += (document for job in jobs for document in job.artifacts)
            files.warnings += (warning for job in jobs for warning in job.warnings)
        return end, classifier.diagnose(log.name, files, "failure")


def decide(
    end: RunEnd,
    result: JobResult,
    quarantine: Quarantine,
    today: date,
    allow: Collection[str],
    classify_with_history: Callable[[], Classification],
) -> GateDecision:
    """Sort the run's failures. History is read only for those that no entry covers."""
    decision = GateDecision([*end.problems, *result.job.warnings])
    failures = [each for each in result.failures if not each.failure.passed_on_retry]
    tests = [each.failure.test for each in failures if each.failure.test]
    # pytest counts a test twice if its teardown fails too.
    read = {len(set(tests)), len(tests)} if end.runner == "pytest" else {len(set(tests))}
    if not end.problems and end.failed not in read:
        counts = f"{end.failed:,}, but {len(set(tests)):,} could be read"
        decision.problems.append(f"the number of failures in {end.runner}'s summary is {counts}")
    verdicts = cache(partial(_verdicts_by_test, classify_with_history))
    for diagnosis in failures:
        failure = diagnosis.failure
        if not failure.test:
            decision.refused.append(
                ("outside any test", diagnosis.shown.line or "no error is shown")
            )
        elif failure.kind != "test":
            decision.refused.append((failure.test, f"its kind, {failure.kind}, never passes"))
        elif entry := quarantine.covering(diagnosis, today):
            decision.quarantined.append((failure.test, entry))
        elif expired := [
            each for each in quarantine.naming(failure.test) if each.has_expired(today)
        ]:
            decision.refused.append((failure.test, f"its entry expired after {expired[0].until}"))
        elif allow and _are_allowed(verdicts()[failure.test], allow):
            decision.allowed.append((failure.test, verdicts()[failure.test][0]))
        else:
            why = _why_not_covered(diagnosis, failure.test, quarantine)
            decision.refused.append(
                (failure.test, why + (", and no --allow applies" * bool(allow)))
            )
    # pytest reports the teardown of a module's or the session's fixture under the last test.
    if end.may_have_teardown_error and not all(each.failures for _, each in decision.quarantined):
        decision.problems.append(
            "an error in teardown may be that of a fixture which other tests share, so only "
            "entries with known failures count: record them with `quarantine add --db`"
        )
    return decision


def allowed_as(verdict: Verdict) -> str:
    """Return the word of `--allow` for a verdict, or "" if it is one that may never pass."""
    if verdict.is_guess or verdict.intermittent or verdict.suspects_change:
        return ""
    if verdict.preexisting:
        return "preexisting"
    return verdict.outcome if verdict.outcome in ("flaky", "infra") else ""


def _are_allowed(verdicts: list[Verdict], allow: Collection[str]) -> bool:
    return bool(verdicts) and all(allowed_as(each) in allow for each in verdicts)


def _verdicts_by_test(classify: Callable[[], Classification]) -> dict[str | None, list[Verdict]]:
    classification = classify()
    if classification.refusals:
        raise InputError(classification.refusals[0].message)
    verdicts = defaultdict(list)
    for each in (each for job in classification.jobs for each in job.failures):
        if not each.failure.passed_on_retry:
            verdicts[each.failure.test].append(each.verdict)
    return verdicts


def _why_not_covered(diagnosis: Diagnosis, test: str, quarantine: Quarantine) -> str:
    if entries := quarantine.naming(test):
        known = entries[0].failures[0]
        if known.version != diagnosis.signature.version:
            return (
                "its entry is from another version of triage: renew it with `quarantine add --db`"
            )
        if diagnosis.failure.lacks_whole_error:
            return "the output does not show its whole error: use --tb=short or --junit"
        return f"it is quarantined for another failure ({known.error})"
    if similar := quarantine.similar_to(test):
        return f"it is not quarantined (there is an entry for {similar[0].test})"
    return "it is not quarantined"


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK_BYTES), b"")


def _files_at(path: Path) -> list[Path]:
    files = sorted(path.rglob("*.xml")) if path.is_dir() else [path]
    return [each for each in files if each.is_file()]


def _version(file: Path) -> tuple[int, int, int]:
    stat = file.stat()
    return stat.st_mtime_ns, stat.st_size, stat.st_ino
