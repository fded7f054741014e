"""Feed damaged inputs to the readers, the archive handling and the rule loader.

    python -m benchmarks.fuzz [logs] [results] [archives] [rules] [--seconds N] [--seed N]

A fault is an internal error, a slow case, or output that is too long or has control characters.
Each distinct fault is printed once, and its input saved. A seed always gives the same cases.
"""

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
from triage.analysis.pipeline import Classifier, assign_clusters
from triage.analysis.results import Classification
from triage.core.failure import InputError
from triage.core.safe_text import MAX_LINE
from triage.core.text import decode_text
from triage.inputs import open_source
from triage.render.as_json import render_json
from triage.render.markdown import render_markdown
from triage.render.terminal import Terminal

TARGETS = ("logs", "results", "archives", "rules")
SLOW_CPU_SECONDS = 2
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class SlowCase(BaseException):
    """Interrupts a slow case. It is not an Exception, so that no reader catches it as bad input."""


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
        """Raise if the input shows a fault. Refusing it with a message is not a fault."""
        with suppress(InputError, RuleError):
            if target == "rules":
                rules = RuleBook(parse_rules(decode_text(data), "rules.yaml"))
                for rule in rules.rules[:20]:
                    rules.match(rule.examples, is_test=False)
            else:
                self._classify(data)

    def _classify(self, data: bytes) -> None:
        self._file.write_bytes(data)
        result = Classification()
        with open_source(str(self._file)) as jobs:
            for job_files in jobs:
                with suppress(InputError):
                    result.jobs.append(self._classifier.diagnose("input", job_files))
        assign_clusters(result.jobs)
        render_json(result, explain=True)
        shown = render_markdown(result, True, True) + Terminal(False, 80).render(result, True, True)
        assert not _CONTROL.search(shown), "a control character reached the output"
        shown.encode()
        lines = (diagnosis.failure.line for job in result.jobs for diagnosis in job.failures)
        assert all(len(line) <= MAX_LINE for line in lines), "a headline is too long"


def find_fault(fuzzer: Fuzzer, target: str, data: bytes) -> str | None:
    """Return the type and location of the error that the input causes, if it causes one."""
    try:
        fuzzer.check(target, data)
    except (Exception, SlowCase) as error:
        frames = traceback.extract_tb(error.__traceback__)
        project_frames = [
            each for each in frames if re.search("/(triage|classifiers)/", each.filename)
        ]
        frame = (project_frames or frames)[-1]
        return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    return None


def _stop_slow_case(*_: object) -> None:
    raise SlowCase


def _run(fuzzer: Fuzzer, target: str, seed: int, seconds: float, folder: Path) -> int:
    """Fuzz one target for some CPU seconds, and return the number of distinct faults."""
    found: set[str] = set()
    count, started = 0, time.process_time()
    while time.process_time() - started < seconds:
        count += 1
        data = fuzzer.case(target, Random(f"{seed} {target} {count}"))
        signal.setitimer(signal.ITIMER_PROF, SLOW_CPU_SECONDS)
        fault = find_fault(fuzzer, target, data)
        signal.setitimer(signal.ITIMER_PROF, 0)
        if fault and fault not in found:
            found.add(fault)
            saved = folder / f"{target}-{seed}-{count}"
            saved.write_bytes(data)
            print(f"{target}: {fault}: {saved}", flush=True)
    print(f"{target}: {count:,} cases in {seconds:g} s of CPU, {len(found)} faults", flush=True)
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
    folder = Path(tempfile.mkdtemp(prefix="triage-fuzz-"))
    fuzzer = Fuzzer(folder, [path.read_bytes()[-40_000:] for path in arguments.logs])
    targets = arguments.targets or TARGETS
    faults = sum(_run(fuzzer, each, arguments.seed, arguments.seconds, folder) for each in targets)
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
