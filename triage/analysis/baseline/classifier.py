"""A classifier that has green runs to compare with, in place of a history."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from triage.analysis.baseline.discount import discounted
from triage.analysis.pipeline import Classifier
from triage.analysis.results import JobResult
from triage.core.document import Document, JobFiles
from triage.core.failure import Conclusion, Failure, InputError
from triage.environment.difference import compare
from triage.environment.reader import EnvironmentReader
from triage.inputs import open_source
from triage.readers.log.clean import clean_chunks


@dataclass(frozen=True, slots=True)
class _Green:
    name: str | None
    log: Document
    environment: dict[str, str]
    failure: str | None
    """The line that makes it look red."""


class _Comparing(Classifier):
    def __init__(self, plain: Classifier, greens: list[_Green]) -> None:
        super().__init__(plain.rules)
        self._plain, self._greens = plain, greens

    def diagnose(
        self,
        source: str,
        bundle: JobFiles,
        conclusion: Conclusion | None = None,
        from_fork: bool = False,
    ) -> JobResult:
        def read(log: Document | None) -> JobResult:
            return self._plain.diagnose(source, replace(bundle, log=log), conclusion, from_fork)

        judged = read(bundle.log)
        if judged.is_green or judged.is_downstream:
            return judged
        name = judged.job.name
        same = [each for each in self._greens if name and each.name == name] or self._greens
        if len(same) > 1:
            judged.job.warnings.append("no single baseline has this job's name, so none was used")
            return judged
        (green,) = same
        if bundle.log:
            # A damaged log whose job has other files has been reported already.
            with suppress(InputError):
                judged = discounted(judged, bundle.log, green.log, read)
        if name and green.name and name != green.name:
            judged.job.warnings.append(f"the baseline is of another job: {green.name}")
        if green.failure:
            judged.job.warnings.append(f"the baseline does not look green: {green.failure}")
        _add_shifts(judged, bundle.log, green)
        return judged


@contextmanager
def with_baselines(plain: Classifier, paths: Sequence[str]) -> Iterator[Classifier]:
    """Raises InputError for a path that holds no readable log."""
    with ExitStack() as stack:
        greens = []
        for path in paths:
            try:
                bundles = stack.enter_context(open_source(path))
                found = [_green(plain, path, each, each.log) for each in bundles if each.log]
            except (InputError, OSError) as error:
                raise InputError(f"--baseline {path}: {error}") from None
            if not found:
                raise InputError(f"--baseline {path}: it holds no log")
            greens += found
        yield _Comparing(plain, greens)


def _green(plain: Classifier, path: str, bundle: JobFiles, log: Document) -> _Green:
    judged = plain.diagnose(path, JobFiles(bundle.name, log))
    is_red = judged.outcome in ("real", "infra") and not judged.job.swallowed
    failure = judged.worst.shown.line if is_red and judged.worst else None
    return _Green(judged.job.name, log, _environment(log, []), failure)


def _add_shifts(judged: JobResult, log: Document | None, green: _Green) -> None:
    real = [each for each in judged.failures if each.verdict.outcome == "real"]
    if not real:
        return
    difference = compare(green.environment, _environment(log, judged.job.failures))
    if difference is None:
        judged.job.warnings.append("it and the baseline list no package in common to compare")
        return
    for each in real:
        each.environment_change = difference.environment_change(each.failure)


def _environment(log: Document | None, failures: list[Failure]) -> dict[str, str]:
    reader = EnvironmentReader()
    with suppress(InputError):
        for chunk in clean_chunks(log.chunks()) if log else ():
            reader.feed(chunk)
    return reader.finish(failures)
