"""Read, fingerprint, decide: the one way from a job's files to its verdicts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from classifiers.rulebook import RuleBook
from triage.analysis.diagnose import diagnose, link_downstream
from triage.analysis.merge import read_job
from triage.analysis.parallel import Tell, map_in_order
from triage.analysis.results import Classification, JobResult, Refusal
from triage.analysis.suggest import Models
from triage.core.document import JobFiles
from triage.core.failure import Conclusion, InputError, ParsedJob
from triage.core.safe_text import safe_line
from triage.fingerprint.cluster import Clusters
from triage.inputs import open_source

Progress = Callable[[str, int], None]
"""Told which path is being read, and how many more bytes of it have been."""

_LARGE_BYTES = 64 << 20


class Classifier:
    """The readers, rules and models. `triage.history` adds what other jobs have shown."""

    def __init__(self, rules: RuleBook | None = None, model: Path | None = None) -> None:
        self.rules = rules or RuleBook()
        self._models = Models(model, self.rules.rules)

    def diagnose(
        self,
        source: str,
        files: JobFiles,
        conclusion: Conclusion | None = None,
        from_fork: bool = False,
    ) -> JobResult:
        job = read_job(source, files, self.rules.excuses, conclusion)
        return self.diagnose_failures(job, from_fork)

    def diagnose_failures(self, job: ParsedJob, from_fork: bool = False) -> JobResult:
        judged = diagnose(job, self.rules, from_fork)
        self._models.suggest(judged)
        return judged


def classify(
    paths: Iterable[str], classifier: Classifier, progress: Progress | None = None
) -> Classification:
    """A path that is refused does not stop the others. Clusters span all of them."""
    paths, work = list(paths), partial(_classify_path, classifier)
    progress = progress or (lambda path, size: None)
    if "-" in paths:
        # Workers have no standard input.
        parts = [work(path, partial(progress, path)) for path in paths]
    else:
        parts = map_in_order(work, paths, progress, _is_large)
    triage = Classification()
    for part in parts:
        triage.jobs += part.jobs
        triage.refusals += part.refusals
    cluster(triage.jobs)
    return triage


def cluster(jobs: list[JobResult]) -> None:
    clusters = Clusters()
    failures = [judged for job in jobs for judged in job.failures]
    for judged in failures:
        judged.link = clusters.add(judged.signature)
    for judged in failures:
        judged.cluster = clusters.id_of(judged.signature)


def refusal(path: str, error: Exception, job: str | None = None) -> Refusal:
    """A fault of our own is reported like bad input: it costs one job, and excuses nothing."""
    if isinstance(error, InputError | OSError):
        message = str(error)
    else:
        message = f"triage failed on this input; please report it ({type(error).__name__}: {error})"
    return Refusal(path, safe_line(f"{job}: {message}" if job else message))


def watched(files: JobFiles, path: str, progress: Progress | None) -> JobFiles:
    if progress is None or (log := files.log) is None:
        return files

    def chunks() -> Iterator[bytes]:
        for chunk in log.chunks():
            progress(path, len(chunk))
            yield chunk

    return replace(files, log=replace(log, chunks=chunks))


def _is_large(path: str) -> bool:
    try:
        return Path(path).stat().st_size >= _LARGE_BYTES
    except (OSError, ValueError):
        return False


def _classify_path(classifier: Classifier, path: str, tell: Tell) -> Classification:
    def classify_job(files: JobFiles, tell: Tell) -> JobResult | Refusal:
        try:
            return classifier.diagnose(path, watched(files, path, lambda _, size: tell(size)))
        except Exception as error:
            return refusal(path, error, files.name if len(bundles) > 1 else None)

    try:
        with open_source(path) as bundles:
            found = map_in_order(classify_job, bundles, lambda _, size: tell(size))
    except Exception as error:
        found = [refusal(path, error)]
    jobs = [each for each in found if isinstance(each, JobResult)]
    link_downstream(jobs)
    return Classification(jobs, [each for each in found if isinstance(each, Refusal)])
