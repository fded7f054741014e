"""Finds the logs that inductor's benchmarks leave beside their tables, one for each model."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict

from triage.inputs.collect import Found
from triage.inputs.roles import FileRole
from triage.readers.results import inductor

_TABLE_BYTES = 256 * 1024
_BENCHMARK_PATH = re.compile(r"(?:^|/)inductor_(?:log/|[^/]*$)")
_MOST_JOBS_BESIDE_A_TABLE = 8


def model_log_paths(logs: list[Found], results: list[Found]) -> set[str]:
    """They are parts of one job, whose outcome is in the tables."""
    models: dict[str, set[str]] = defaultdict(set)
    for result in results:
        if inductor.recognises(result.path, result.document.head()):
            table = result.document.head(_TABLE_BYTES).decode(errors="replace")
            rows = (line.split(",") for line in table.splitlines()[1:])
            models[posixpath.dirname(result.path)].update(row[1] for row in rows if len(row) > 2)
    if not models:
        return set()

    every_model = set().union(*models.values())
    paths = set()
    unexplained: dict[str, list[str]] = defaultdict(list)
    for log in logs:
        if log.role is FileRole.RUNNER_LOG:
            continue
        folder, name = posixpath.split(log.path)
        names = {posixpath.basename(folder), posixpath.splitext(name)[0]}
        if _BENCHMARK_PATH.search(log.path) or names & every_model:
            paths.add(log.path)
        elif folder in models:
            unexplained[folder].append(log.path)
    for crowd in unexplained.values():
        if len(crowd) > _MOST_JOBS_BESIDE_A_TABLE:
            paths.update(crowd)
    return paths
