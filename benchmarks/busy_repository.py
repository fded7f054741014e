"""Makes up half a year of a busy repository's history, and writes it to a database in bulk.

A *fault* is a number that stands for one error in one test, and so for one cluster.
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from sqlalchemy import Connection, Table, insert, text

from classifiers.evidence import BaseResult, History, LaterPass
from triage.analysis.diagnose import decide_again
from triage.analysis.pipeline import Classifier
from triage.analysis.results import Diagnosis
from triage.core.context import JobContext, Repository, short_key
from triage.core.document import Document, JobFiles
from triage.fingerprint.cluster import cluster_id
from triage.fingerprint.signature import VERSION
from triage.store import codec, inputs, jobs, schema, test_sets

END = datetime(2026, 7, 1, tzinfo=UTC)
SPAN = timedelta(days=180)
LEGS = [f"tests ({system}, shard {n})" for system in ("cpu", "cuda", "rocm") for n in range(20)]
FLAKY_FAULTS = 20
"""The first faults are flaky tests, which fail all through the history."""

_TYPES = ("RuntimeError", "ValueError", "TimeoutError", "AssertionError")
_FAILURES_IN_A_JOB = (1, 1, 1, 1, 2, 2, 3, 5, 10, 24)
_BATCH = 20_000


def test_of(fault: int) -> str:
    # On average, a test has failed in several ways.
    number = fault if fault < FLAKY_FAULTS else FLAKY_FAULTS + fault % 12_000
    return f"tests/test_{_word(number % 300)}.py::test_{_word(number)}"


def log_of(faults: Iterable[int], passed: Iterable[str] = ()) -> JobFiles:
    """Return the log of a pytest run in which each of these faults fails its test."""
    lines = ["=== test session starts ===", *(f"{test} PASSED [ 50%]" for test in passed)]
    sections, summary = [], []
    for fault in faults:
        test = test_of(fault)
        file, name = test.split("::")
        words = " ".join(_word(fault * 8 + n) for n in range(2 + fault % 6))
        error = f"{_TYPES[fault % 4]}: {words} in shape [{fault % 64}, 128]"
        sections += [f"____ {name} ____", f"{file}:7: in {name}", "    run()"]
        sections += [f"lib/ops.py:40: in {_word(fault % 500)}", "    step()", f"E   {error}"]
        summary.append(f"FAILED {test} - {error}")
    if summary:
        lines += ["=== FAILURES ===", *sections, "=== short test summary info ===", *summary]
    failed = f"{len(summary)} failed, " if summary else ""
    lines.append(f"=== {failed}900 passed in 81.20s ===")
    content = "\n".join(lines).encode()
    return JobFiles(log=Document("job.log", lambda: iter([content])))


def _word(number: int) -> str:
    return short_key(str(number))[:7].translate(str.maketrans("0123456789", "ghiklmnopr"))


def run_of(number: int, time: datetime) -> JobContext:
    """One run in three is on main. A PR gets several pushes, each built on main's last commit."""
    sha = short_key("commit", str(number))
    context = JobContext("", sha, "main", time, run=str(number), workflow="CI")
    if number % 3 == 0:
        return context
    pr = 1 + number // 30 * 5 + number % 5
    base = short_key("commit", str(number - number % 3))
    return replace(
        context, branch=f"topic-{pr}", pr=pr, author=f"user{pr % 40}", base_sha=base,
        changed_files=("lib/ops.py",),
    )  # fmt: skip


@dataclass(frozen=True, slots=True)
class _Fault:
    result: Diagnosis
    columns: dict[str, Any]


class HistoryWriter:
    """Writes the rows that recording would, without looking up each job's history."""

    def __init__(self, connection: Connection, repo: Repository, classifier: Classifier) -> None:
        self._connection, self._repo, self._classifier = connection, repo, classifier
        self._pending: dict[Table, list[dict[str, Any]]] = defaultdict(list)
        self._rng = random.Random(0)
        self._job_ids = count(1)
        self._faults: list[_Fault] = []
        self._verdicts: dict[str, dict[str, Any]] = {}
        self._written = 0
        self._input = asdict(inputs.pack(Document("job.log", lambda: iter([b"ok\n"])), True))

    def fill(self, failures: int, clusters: int) -> int:
        """Write this many failures and clusters, and return the number of the next run."""
        for start in range(0, clusters, 100):
            self._add_clusters(range(start, min(start + 100, clusters)))
        tests = test_sets.pack(map(test_of, range(clusters)))
        test_sets.save(self._connection, self._repo, tests)
        for number in count():
            share = self._written / failures
            if share >= 1:
                break
            run = run_of(number, END - SPAN * (1 - share))
            for name in LEGS:
                self._add_attempts(replace(run, name=name), tests.digest, failures)
            if len(self._pending[schema.failures]) > _BATCH:
                self._flush()
        self._flush()
        if self._connection.dialect.name == "postgresql":
            for table in ("jobs", "signatures"):
                self._connection.execute(
                    text(f"SELECT setval('{table}_id_seq', max(id)) FROM {table}")
                )
            self._connection.execute(text("ANALYZE"))
        return number

    def _add_clusters(self, faults: range) -> None:
        for diagnosis in self._classifier.diagnose("job.log", log_of(faults)).failures:
            signature, number = diagnosis.signature, len(self._faults) + 1
            parts, cluster = codec.parts_of(signature), cluster_id(signature)
            identity = short_key(str(VERSION), json.dumps(parts))
            self._add(schema.clusters, id=cluster, founder=number, pinned=False)
            row = {"fingerprint": signature.fingerprint, "identity": identity, "parts": parts}
            self._add(schema.signatures, id=number, cluster=cluster, **row)
            for key in {signature.fingerprint, *signature.index_keys()}:
                self._add(schema.signature_keys, key=key, signature_id=number)
            test = diagnosis.failure.test
            columns = {"test": test, "subject": jobs.subject_of(test, ""), "signature_id": number}
            self._faults.append(_Fault(diagnosis, columns | {"facts": codec.facts_of(diagnosis)}))

    def _add_attempts(self, context: JobContext, tests: str, failures: int) -> None:
        """Of ten jobs, five are green, two meet a flaky test, and three have real failures."""
        roll, room = self._rng.random(), failures - self._written
        if roll < 0.5 or not room:
            self._add_job(context, tests, [], "new")
        elif roll < 0.7:
            self._add_job(context, tests, [flaky_fault(self._rng)], "flake")
            again = replace(context, attempt=2, time=context.time + timedelta(seconds=1))
            self._add_job(again, tests, [], "new")
        else:
            # Faults come and go: a job meets those that appeared lately.
            newest = FLAKY_FAULTS + (len(self._faults) - FLAKY_FAULTS) * self._written // failures
            size = min(room, self._rng.choice(_FAILURES_IN_A_JOB))
            lately = range(max(FLAKY_FAULTS, newest - 40), min(newest + 40, len(self._faults)))
            scenario = "on-base" if context.pr and roll < 0.75 else "new"
            self._add_job(context, tests, self._rng.sample(lately, size), scenario)

    def _add_job(self, context: JobContext, tests: str, faults: list[int], scenario: str) -> None:
        job_id, verdict = next(self._job_ids), self._verdict(scenario)
        self._add(
            schema.jobs,
            **{name: getattr(context, name) for name in context.__slots__},
            id=job_id,
            leg=context.leg,
            matrix=context.matrix,
            test_set=tests,
            swallowed=False,
            stale=False,
            warnings=[],
            packages={},
            digest=short_key(str(job_id)),
            source="job.log",
            state="tests-failed" if faults else "green",
            verdict=verdict["verdict"] if faults else "passed",
            cause="test" if faults else None,
        )
        self._pending[schema.inputs].append(self._input | {"job_id": job_id, "position": 0})
        for position, fault in enumerate(faults):
            place = {"job_id": job_id, "position": position, "time": context.time}
            marks = {"passed_on_retry": False, "proves_flake": scenario == "flake"}
            self._add(schema.failures, **place, **marks, **verdict, **self._faults[fault].columns)
        self._written += len(faults)

    def _verdict(self, scenario: str) -> dict[str, Any]:
        if scenario not in self._verdicts:
            history = History(
                "",
                END,
                later_pass=LaterPass(2) if scenario == "flake" else None,
                base=BaseResult("main", "", has_same_failure=scenario == "on-base"),
            )
            sample = self._faults[0].result
            diagnosis = replace(sample, evidence=replace(sample.evidence, history=history))
            decide_again([diagnosis])
            self._verdicts[scenario] = codec.verdict_columns(diagnosis.verdict)
        return self._verdicts[scenario]

    def _add(self, table: Table, **row: Any) -> None:
        self._pending[table].append(row | {"repo_id": self._repo.id})

    def _flush(self) -> None:
        for table in schema.metadata.sorted_tables:
            if rows := self._pending.pop(table, None):
                self._connection.execute(insert(table), rows)


def flaky_fault(rng: random.Random) -> int:
    """Pick one of the flaky faults. The first is picked over a fifth of the time."""
    return int(FLAKY_FAULTS * rng.random() ** 2)
