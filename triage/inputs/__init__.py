"""Opens a file, folder or archive that the user names, and returns the files of each job in it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from triage.core.document import JobFiles
from triage.core.failure import InputError
from triage.inputs.collect import FileCollector
from triage.inputs.grouping import group_into_jobs
from triage.inputs.storage import Spool


class NothingToReadError(InputError):
    """The folder or archive is undamaged, but holds no log or result file."""


@contextmanager
def open_source(path: str) -> Iterator[list[JobFiles]]:
    """Yield the files of each job in a file, a folder, an archive or, for `-`, standard input.

    The documents can be read until the context ends. Raises InputError if nothing can be read.
    If only some logs are unreadable, their jobs are still listed, and reading those logs raises.
    """
    with closing(Spool()) as spool:
        collector = FileCollector(spool)
        collector.collect(path)
        is_readable = any(file.error is None for file in collector.files)
        jobs = group_into_jobs(collector.files, collector.warnings, spool) if is_readable else []
        causes = [file.error for file in collector.files if file.error]
        causes += [f"{path}: {message}" for path, message in collector.warnings]
        if not jobs and causes:
            others = f" (and {len(causes) - 1} more)" if len(causes) > 1 else ""
            raise InputError(causes[0] + others)
        if not jobs:
            kind = collector.container
            raise NothingToReadError(f"the {kind} is empty, or holds no log or result file")
        yield jobs
