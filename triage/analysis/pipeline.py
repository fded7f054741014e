"""Classify jobs: read their files, give each failure a verdict, and cluster the failures."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from classifiers.rulebook import RuleBook
from triage.analysis.diagnose import diagnose, link_downstream
from triage.analysis.headlines import Headlines
from triage.analysis.merge import read_job
from triage.analysis.parallel import BytesProgress, map_in_order
from triage.analysis.results import Classification, JobResult, Refusal
from triage.analysis.suggest import Models
from triage.core.document import JobFiles
from triage.core.failure import Conclusion, InputError, ParsedJob
from triage.core.safe_text import safe_line
from triage.fingerprint.cluster import Clusters
from triage.inputs import open_source
from triage.reason.rank import shipped_weights

PathProgress = Callable[[str, int], None]
"""Called with the path being read, and the number of bytes read since the last call."""

# A file of this size is worth starting worker processes for at once.
_LARGE_BYTES = 64 << 20


class Classifier:
    """Diagnoses one job by rules and models. `triage.history` adds evidence from other jobs."""

    def __init__(self, rules: RuleBook | None = None, model: Path | None = None) -> None:
        self.rules = rules or RuleBook()
        self._model_file, self._models = model, Models(model, self.rules.rules)

    def with_rules(self, rules: RuleBook) -> "Classifier":
        """Return a classifier with the same model and other rules."""
        return Classifier(rules, self._model_file)

    def diagnose(
        self,
        source: str,
        files: JobFiles,
        conclusion: Conclusion | None = None,
        from_fork: bool = False,
    ) -> JobResult:
        headlines = Headlines()
        job = read_job(source, files, self.rules.excuses, conclusion, headlines.keep)
        result = self.diagnose_failures(job, from_fork)
        headlines.add_to(result, self.rules.excuses, shipped_weights())
        return result

    def diagnose_failures(self, job: ParsedJob, from_fork: bool = False) -> JobResult:
        result = diagnose(job, self.rules, from_fork)
        self._models.suggest(result)
        return result


def classify(
    paths: Iterable[str], classifier: Classifier, progress: PathProgress | None = None
) -> Classification:
    """Classify the jobs at all paths and cluster them together. A bad path stops no other."""
    paths, work = list(paths), partial(_classify_path, classifier)
    progress = progress or (lambda path, size: None)
    if "-" in paths:
        # Workers have no standard input.
        parts = [work(path, partial(progress, path)) for path in paths]
    else:
        parts = map_in_order(work, paths, progress, _is_large)
    jobs = [job for part in parts for job in part.jobs]
    assign_clusters(jobs)
    return Classification(jobs, [each for part in parts for each in part.refusals])


def assign_clusters(jobs: list[JobResult]) -> None:
    clusters = Clusters()
    failures = [diagnosis for job in jobs for diagnosis in job.failures]
    for diagnosis in failures:
        diagnosis.link = clusters.add(diagnosis.signature)
    # Ids are read only now, because a later failure can merge two clusters.
    for diagnosis in failures:
        diagnosis.cluster = clusters.id_of(diagnosis.signature)


def refusal(path: str, error: Exception, job: str | None = None) -> Refusal:
    """Describe why a path or job got no verdict. A bug in triage is reported like bad input."""
    if isinstance(error, InputError | OSError):
        message = str(error)
    else:
        message = f"triage failed on this input; please report it ({type(error).__name__}: {error})"
    return Refusal(path, safe_line(f"{job}: {message}" if job else message))


def with_progress(files: JobFiles, path: str, progress: PathProgress | None) -> JobFiles:
    """Return the files with a log that calls `progress` as it is read."""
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


def _classify_path(classifier: Classifier, path: str, on_read: BytesProgress) -> Classification:
    def classify_job(files: JobFiles, on_read: BytesProgress) -> JobResult | Refusal:
        try:
            tracked = with_progress(files, path, lambda _, size: on_read(size))
            return classifier.diagnose(path, tracked)
        except Exception as error:
            return refusal(path, error, files.name if len(job_files) > 1 else None)

    try:
        with open_source(path) as job_files:
            results = map_in_order(classify_job, job_files, lambda _, size: on_read(size))
    except Exception as error:
        results = [refusal(path, error)]
    jobs = [each for each in results if isinstance(each, JobResult)]
    link_downstream(jobs)
    return Classification(jobs, [each for each in results if isinstance(each, Refusal)])
