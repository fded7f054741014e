"""Feed damaged inputs to the readers, the archive handling and the rule loader.

    python -m benchmarks.fuzz [logs] [results] [archives] [rules] [--seconds N] [--seed N]

A finding is an internal error, a slow case, or output that is too long or could drive a terminal.
Each kind of finding is printed once, and its input saved. A seed always gives the same cases.
"""

from __future__ import annotations

import argparse
import re
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path
from random import Random

from benchmarks import fuzz_inputs as inputs
from classifiers.rule import parse_rules
from classifiers.rulebook import RuleBook
from classifiers.yaml_file import RuleError
from triage.analysis.pipeline import Classifier, cluster
from triage.analysis.results import Classification
from triage.core.failure import InputError
from triage.core.safe_text import MAX_LINE
from triage.inputs import open_source
from triage.render.as_json import render_json
from triage.render.markdown import render_markdown
from triage.render.terminal import Terminal

TARGETS = ("logs", "results", "archives", "rules")
SLOW_CPU_SECONDS = 2
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class SlowCase(BaseException):
    """Not an Exception, so that no handler in a reader takes it for bad input."""


class Fuzzer:
    def __init__(self, scratch: Path, more_samples: list[bytes]) -> None:
        self._file = scratch / "input"
        self._logs = inputs.log_samples() + more_samples
        self._rules = inputs.rule_samples()
        self._classifier = Classifier()

    def case(self, target: str, random: Random) -> bytes:
        if target == "rules":
            return inputs.mutated(random, random.choice(self._rules), self._rules)
        if target == "results":
            others = random.choice((inputs.RESULTS, self._logs))
            return inputs.mutated(random, random.choice(inputs.RESULTS), others)
        log = random.choice(self._logs)
        if target == "archives":
            return inputs.archive(random, [inputs.as_job(random, log), b"", *inputs.RESULTS[::2]])
        job = inputs.as_job(random, inputs.mutated(random, log, self._logs))
        return inputs.mutated(random, job, self._logs) if random.random() < 0.2 else job

    def check(self, target: str, data: bytes) -> None:
        """Raises on a finding. A refusal is a right answer."""
        with suppress(InputError, RuleError):
            if target == "rules":
                rules = RuleBook(parse_rules(data, "rules.yaml"))
                for rule in rules.rules[:20]:
                    rules.match(rule.examples, is_test=False)
            else:
                self._classify(data)

    def _classify(self, data: bytes) -> None:
        self._file.write_bytes(data)
        triage = Classification()
        with open_source(str(self._file)) as bundles:
            for bundle in bundles:
                with suppress(InputError):
                    triage.jobs.append(self._classifier.diagnose("input", bundle))
        cluster(triage.jobs)
        render_json(triage, explain=True)
        shown = render_markdown(triage, True, True) + Terminal(False, 80).render(triage, True, True)
        assert not _CONTROL.search(shown), "a control character reached the output"
        shown.encode()
        lines = (judged.failure.line for job in triage.jobs for judged in job.failures)
        assert all(len(line) <= MAX_LINE for line in lines), "a headline is too long"


def fault_in(fuzzer: Fuzzer, target: str, data: bytes) -> str | None:
    try:
        fuzzer.check(target, data)
    except (Exception, SlowCase) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if re.search("/(triage|classifiers)/", each.filename)]
        place = (own or frames)[-1]
        return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
    return None


def _stop_slow_case(*_: object) -> None:
    raise SlowCase


def _run(fuzzer: Fuzzer, target: str, seed: int, seconds: float, keep: Path) -> int:
    found: set[str] = set()
    count, started = 0, time.process_time()
    while time.process_time() - started < seconds:
        count += 1
        data = fuzzer.case(target, Random(f"{seed} {target} {count}"))
        signal.setitimer(signal.ITIMER_PROF, SLOW_CPU_SECONDS)
        fault = fault_in(fuzzer, target, data)
        signal.setitimer(signal.ITIMER_PROF, 0)
        if fault and fault not in found:
            found.add(fault)
            saved = keep / f"{target}-{seed}-{count}"
            saved.write_bytes(data)
            print(f"{target}: {fault}: {saved}", flush=True)
    print(f"{target}: {count:,} cases in {seconds:g} s of CPU, {len(found)} findings", flush=True)
    return len(found)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=60, help="CPU time for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--logs", type=Path, nargs="*", default=[], help="more logs to damage")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(sorted(unknown))}")
    signal.signal(signal.SIGPROF, _stop_slow_case)
    keep = Path(tempfile.mkdtemp(prefix="triage-fuzz-"))
    fuzzer = Fuzzer(keep, [path.read_bytes()[-40_000:] for path in arguments.logs])
    targets = arguments.targets or TARGETS
    findings = sum(_run(fuzzer, each, arguments.seed, arguments.seconds, keep) for each in targets)
    return int(findings > 0)


if __name__ == "__main__":
    sys.exit(main())
