"""Reads from a job's files how a test failed there: its seeds, and the tests that ran before it.

Names from these files are only ever compared with the ids that pytest collects.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from triage.analysis.merge import read_job
from triage.core.clean_log import clean_chunks
from triage.core.document import Document, JobFiles
from triage.core.failure import Failure
from triage.core.names import name_parts, same_test
from triage.core.reproduce import PYTEST_SEEDS
from triage.environment.reader import EnvironmentReader
from triage.readers.log.formats.seeds import seeds_in
from triage.readers.results import junit
from triage.readers.results.junit.markup import TagScanner

_STATUS = r"(?:PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN)"
_ID = r"[^\s:]++::[^\s\[]++"
_PROGRESS = re.compile(
    r"\n(?:=++ (?P<banner>test session starts|FAILURES|ERRORS|[a-z ]*summary[a-z ]*) ="
    rf"|\[(?P<worker>gw\d++)\] (?:\[[^\]\n]*+\] )?{_STATUS} (?P<finished>{_ID}[^\n]*+)"
    # With -s, a test's output comes between its id and its status.
    rf"|(?P<started>{_ID}(?:\[[^\n]*?\](?= {_STATUS}| <- )|\[[^\]\n]*+\])?)(?![^ \n])"
    r"|(?P<file>[^\s:]++(?<=\.py)) [.FEsxXR,u]++(?= |\n|\Z))"
)
_MAX_HASH_SEED = 2**32 - 1


@dataclass(slots=True)
class FailedJob:
    failures: list[Failure] = field(default_factory=list)
    packages: Mapping[str, str] = field(default_factory=dict)
    sequences: list[list[str]] = field(default_factory=list)
    """The tests that each process ran, in order. Without `-v`, a log names only their files."""
    recorded_seeds: dict[str, str] = field(default_factory=dict)
    """The seeds among the properties of its JUnit files."""

    def failure_of(self, test: str) -> Failure | None:
        parts = name_parts(test)
        return next((f for f in self.failures if same_test(name_parts(f.test or ""), parts)), None)

    def seeds_of(self, test: str) -> dict[str, str]:
        failure = self.failure_of(test)
        known = {**self.recorded_seeds, **(failure.details if failure else {})}
        seeds = {name: known[name] for name in PYTEST_SEEDS if name in known}
        if int(seeds.get("hash_seed", 0)) > _MAX_HASH_SEED:
            del seeds["hash_seed"]  # Python would not start.
        return seeds

    def tests_before(self, test: str, collected: list[str]) -> list[str] | None:
        """Return those of the collected tests that ran before it, or None if that is unknown."""
        index = TestIndex(collected)
        by_file = defaultdict(list)
        for each in collected:
            by_file[each.partition("::")[0]].append(each)
        files = TestIndex(by_file)

        def tests_named(name: str) -> list[str]:
            if name.endswith(".py") and "::" not in name:
                return [each for file in files.find(name)[:1] for each in by_file[file]]
            # `--dist loadgroup` adds the group to an id.
            return (index.find(name) or index.find(name.rpartition("@")[0]))[:1]

        for sequence in self.sequences:
            order = list(dict.fromkeys(each for name in sequence for each in tests_named(name)))
            if test in order:
                return order[: order.index(test)]
        return None


class TestIndex:
    """Finds ids by a name that has more or less of the path, or JUnit's dots."""

    def __init__(self, tests: Iterable[str]) -> None:
        self._by_function = defaultdict(list)
        for test in tests:
            parts = name_parts(test)
            self._by_function[parts[-1]].append((test, parts))

    def find(self, name: str) -> list[str]:
        parts = name_parts(name)
        alike = self._by_function.get(parts[-1], [])
        exact = [test for test, other in alike if other == parts]
        return exact or [test for test, other in alike if same_test(parts, other)]


def read_failed_job(source: str, files: JobFiles) -> FailedJob:
    parsed = read_job(source, files, excuses_line=lambda _: False)
    job = FailedJob([each for each in parsed.failures if each.test])
    environment = EnvironmentReader()
    logged = list(_logged_sequences(files.log, environment)) if files.log else []
    job.packages = environment.finish()
    in_junit = [
        _read_junit(each, job.recorded_seeds)
        for each in files.artifacts
        if junit.recognises(each.name, each.head())
    ]
    # A verbose log is best, as it tells xdist's workers apart. One with only files is worst.
    by_test = [each for each in logged if "::" in each[0]]
    job.sequences = by_test + in_junit + [each for each in logged if "::" not in each[0]]
    return job


def _logged_sequences(log: Document, environment: EnvironmentReader) -> Iterator[list[str]]:
    """Yield what each process of each session ran. Sessions in which nothing failed come last."""
    sessions: list[dict[str, list[str]]] = [defaultdict(list)]
    with_failures, is_running = set(), True
    for chunk in clean_chunks(log.chunks()):
        environment.feed(chunk)
        for line in _PROGRESS.finditer(chunk.decode(errors="replace")):
            if banner := line["banner"]:
                if is_running := banner == "test session starts":
                    sessions.append(defaultdict(list))
                elif not banner.startswith("warnings"):
                    with_failures.add(len(sessions) - 1)
            elif is_running:
                name = line["finished"] or line["started"] or line["file"]
                sessions[-1][line["worker"] or ""].append(name.partition(" <- ")[0].rstrip())
    for number in sorted(range(len(sessions)), key=lambda each: each not in with_failures):
        workers = sessions[number]
        # Under xdist, the lines without a worker only say that a test was sent to one.
        yield from (tests for worker, tests in workers.items() if worker or len(workers) == 1)


def _read_junit(document: Document, seeds: dict[str, str]) -> list[str]:
    """Return the file's tests in order, and add its seeds to `seeds`."""
    tests = []
    for tag in TagScanner(document).tags():
        name = tag.attributes.get("name", "")
        if tag.name == "testcase" and name:
            tests.append(f"{tag.attributes.get('classname', '')}.{name}".removeprefix("."))
        elif tag.name == "property":
            option = PYTEST_SEEDS.get(name.lstrip("-").replace("-", "_"), name)
            seeds |= seeds_in(f"{option}={tag.attributes.get('value', '')}")
    return tests
