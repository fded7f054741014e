"""Turns a PATH into the files of each job that it holds."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager

from triage.core.document import JobFiles
from triage.core.failure import InputError
from triage.inputs.collect import FileCollector
from triage.inputs.grouping import group
from triage.inputs.storage import Spool


class NothingToReadError(InputError):
    """Nothing is wrong with it, but it holds no log or result file."""


@contextmanager
def open_source(path: str) -> Iterator[list[JobFiles]]:
    """One bundle for each job in a file, a folder, an archive or, for `-`, standard input.

    The documents can be read until the context ends. Raises InputError if nothing can be read.
    A refused log beside readable files keeps its bundle, and its document raises when read.
    """
    with closing(Spool()) as spool:
        collector = FileCollector(spool)
        collector.collect(path)
        is_readable = any(file.refusal is None for file in collector.found)
        bundles = group(collector.found, collector.warnings, spool) if is_readable else []
        if not bundles:
            raise _why_nothing_was_read(collector)
        yield bundles


def _why_nothing_was_read(collector: FileCollector) -> InputError:
    causes = [file.refusal for file in collector.found if file.refusal]
    causes += [f"{path}: {message}" for path, message in collector.warnings]
    if not causes:
        return NothingToReadError(
            f"the {collector.container} is empty, or holds no log or result file"
        )
    return InputError(causes[0] + (f" (and {len(causes) - 1} more)" if len(causes) > 1 else ""))
