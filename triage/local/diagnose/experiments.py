"""Decides which tests to run with which seeds, and what kind of flake the results show."""

import math
import os
import random
import time
from collections.abc import Callable, Iterator, Sequence

from triage.core.failure import InputError
from triage.core.reproduce import PYTEST_SEEDS, seed_settings
from triage.core.safe_text import safe_line
from triage.environment.naming import canonical, name_of
from triage.local.diagnose.bisection import fewest_polluters
from triage.local.diagnose.failed_job import FailedJob
from triage.local.diagnose.report import Experiment, FlakeKind, FlakeReport, PackageDifference
from triage.local.diagnose.runner import OutOfTimeError, PytestRun, PytestRunner, Seeds
from triage.local.diagnose.selection import select_test
from triage.readers.log.formats.seeds import seeds_in

Progress = Callable[[str, int, int], None]
"""Called before each run with the experiment, how many of its runs are done, and their total."""

# With three runs at first and four of each sort to confirm, a test that fails at random is taken
# for another kind in less than 1 of 100 tries, unless it fails nearly always.
_FIRST_RUNS, _CONFIRMATIONS = 3, 4
_OTHER_SEEDS = 20
_RUNS_FOR_RATE, _MAX_RUNS_FOR_RATE = 20, 60
_SHUFFLES = 3
# In a suite with more tests, one more run, of the test's own file, often saves many long ones.
_LARGE_SUITE = 1000
_ALONE = "alone"
# The seeds that bear on a test that runs alone.
_VALUE_SEEDS = ("randomly_seed", "hash_seed")


def diagnose(
    name: str, job: FailedJob, command: Sequence[str], seconds: float, progress: Progress
) -> FlakeReport:
    """Experiment until the kind is confirmed, the time is up or the user interrupts."""
    started, runner = time.monotonic(), PytestRunner(command, seconds)
    in_command = seeds_in(" ".join(command))
    progress("collecting tests", 0, 1)
    try:
        collected = runner.collect(_own_seeds() | job.seeds_of(name) | in_command)
        test = select_test(name, collected, job)
        if job.seeds_of(test) != job.seeds_of(name):
            collected = runner.collect(_own_seeds() | job.seeds_of(test) | in_command)
    except OutOfTimeError:
        raise InputError(f"pytest took over {seconds:g} s to collect; raise --budget") from None
    experiments = _Experiments(test, job, runner, collected, progress)
    report = experiments.report
    try:
        experiments.find_kind()
    except OutOfTimeError:
        report.stopped = "budget"
    except KeyboardInterrupt:
        report.stopped = "interrupt"
    report.runs, report.seconds = runner.runs, round(time.monotonic() - started, 1)
    return report


class _Experiments:
    """Keeps `report` true after every run, since any run may be the last."""

    def __init__(
        self,
        test: str,
        job: FailedJob,
        runner: PytestRunner,
        collected: PytestRun,
        progress: Progress,
    ) -> None:
        self._test, self._job, self._runner, self._progress = test, job, runner, progress
        self._collected = list(collected.files)
        self._crashing: set[str] = set()
        self._has_run = False
        """Whether the latest run got to the test, and did not skip it."""
        self._alone: dict[str, list[bool]] = {}
        """Whether it failed in each run alone, by `_key` of the seeds."""
        self.report = FlakeReport(test, packages=_package_differences(job, collected))
        if failure := job.failure_of(test):
            self.report.job_error = failure.line
        elif job.failures or job.sequences:
            self._note("The job's files show no failure of this test.")
        self._seeds = self._first_seeds(collected)

    def find_kind(self) -> None:
        if any(self._fails_alone(self._seeds, _ALONE, _FIRST_RUNS) for _ in range(_FIRST_RUNS)):
            self._explain_failure_alone(self._seeds)
            return
        orders = self._orders()
        # The first orders are likelier than a seed to be the cause, and the shuffles less so.
        if any(self._try_order(*order) for order in orders[:-_SHUFFLES]):
            return
        for seeds in self._other_seeds():
            if self._fails_alone(seeds, "alone, with other seeds", _OTHER_SEEDS):
                self._explain_failure_alone(seeds)
                return
        any(self._try_order(*order) for order in orders[-_SHUFFLES:])

    def _first_seeds(self, collected: PytestRun) -> Seeds:
        """Return the seeds of the user's command, else the job's, else the settings', else 1."""
        seeds = _own_seeds()
        of_job = self._job.seeds_of(self._test) | seeds_in(" ".join(self._runner.command))
        if (given := collected.options.get("randomly_seed")) is not None:
            seeds["randomly_seed"] = given if given.isdecimal() else "1"
        for name, value in of_job.items():
            if name == "hash_seed" or name in collected.options:
                seeds[name] = value
            elif name.endswith("_seed"):
                plugin = "pytest-randomly" if name == "randomly_seed" else "pytest-random-order"
                self._note(f"The job ran with {PYTEST_SEEDS[name]}, but {plugin} is not here.")
        return {name: seeds[name] for name in _VALUE_SEEDS if name in seeds}

    def _other_seeds(self) -> Iterator[Seeds]:
        numbers = random.Random(0)
        for _ in range(_OTHER_SEEDS):
            yield {name: str(numbers.randrange(2, 100_000)) for name in self._seeds}

    def _explain_failure_alone(self, seeds: Seeds) -> None:
        """Tell `random`, `seed` and `always` apart, given that it has failed with these seeds."""
        if all(self._alone[_key(seeds)]):
            self._found("always" if seeds == self._seeds else "seed", seeds)
        what = _ALONE if seeds == self._seeds else f"alone, with {_key(seeds)}"
        while len(results := self._alone[_key(seeds)]) < _FIRST_RUNS and all(results):
            self._fails_alone(seeds, what, _FIRST_RUNS)
        if not all(results):
            self._measure_rate(seeds, what)
            return
        passing = self._seeds
        if seeds == self._seeds:
            other = "alone, with other seeds"
            tries = (
                s for s in self._other_seeds() if not self._fails_alone(s, other, _OTHER_SEEDS)
            )
            if not (passing := next(tries, {})):
                self.report.confirmed = True
                self._look_for_needed_tests()
                return
        self._found("seed", seeds)
        passing_what = _ALONE if passing == self._seeds else f"alone, with {_key(passing)}"
        for done in range(_CONFIRMATIONS):
            if not self._fails_alone(seeds, what, done=done):
                self._measure_rate(seeds, what)
                return
            if self._fails_alone(passing, passing_what, done=done):
                self._measure_rate(passing, passing_what)
                return
        self._find_deciding_seed(seeds, passing)
        self.report.confirmed = True

    def _look_for_needed_tests(self) -> None:
        """Name the tests that set up what it lacks alone. Shuffling makes such a test flaky."""
        before = self._collected[: self._collected.index(self._test)]

        def passes_after(tests: list[str]) -> bool:
            failed = self._fails_after(tests, "after other tests", _bisection_steps(before) + 1)
            return not failed and self._has_run

        if before and passes_after(before):
            needed = fewest_polluters(before, passes_after)
            self._note(f"It passes after {', '.join(needed)}, so it needs what is set up there.")

    def _find_deciding_seed(self, failing: Seeds, passing: Seeds) -> None:
        """Of two seeds, name the one whose change lets the test pass."""
        if len(failing) > 1:
            changed = {**failing, "randomly_seed": passing["randomly_seed"]}
            if self._fails_alone(changed, f"alone, with {_key(changed)}", 1):
                self.report.seed = int(failing["hash_seed"])

    def _measure_rate(self, seeds: Seeds, what: str) -> None:
        """Repeat a test that has both passed and failed alone with these seeds."""
        results = self._alone[_key(seeds)]
        while True:
            self._found("random", seeds)
            self.report.rate = rate = round(sum(results) / len(results), 3)
            # So many runs show a failure 99 times in 100.
            repeats = max(10, math.ceil(math.log(0.01) / math.log(1 - rate)))
            loop = f"for _ in $(seq {repeats}); do {self.report.command} || exit; done"
            self.report.command = f"({loop})"
            self.report.confirmed = 1 < sum(results) < len(results) - 1
            total = _RUNS_FOR_RATE if self.report.confirmed else _MAX_RUNS_FOR_RATE
            if len(results) >= total:
                break
            self._fails_alone(seeds, what, total, done=len(results))
        first = results.index(True)
        if all(results[first:]) and len(results) - first >= _RUNS_FOR_RATE // 2:
            self.report.confirmed = False
            self._note(
                "It passed at first, and has failed ever since. A test has probably left "
                "something behind, such as a file or a row in a database."
            )

    def _orders(self) -> list[tuple[str, list[str]]]:
        """Return lists of tests to run before it, with a description of each. Shuffles are last."""
        position = self._collected.index(self._test)
        before, after = self._collected[:position], self._collected[position + 1 :]
        in_job = self._job.tests_before(self._test, self._collected)
        orders = [("after the tests that ran before it in the job", in_job or [])]
        if len(self._collected) > _LARGE_SUITE:
            file = f"{self._test.partition('::')[0]}::"
            in_file = [each for each in in_job or before if each.startswith(file)]
            orders.insert(0, ("after the earlier tests of its file", in_file))
        if before != in_job:
            orders.append(("after the tests that pytest runs before it", before))
        if after:
            orders.append(("after all other tests", before + after))
        # A later test may clean up after a polluter, so another order can still show it.
        others = before + after
        shuffles = (random.Random(n).sample(others, len(others)) for n in range(_SHUFFLES))
        return orders + [("after all other tests, shuffled", each) for each in shuffles]

    def _try_order(self, what: str, before: list[str]) -> bool:
        """Run it after these tests and, if it fails, find out why. Return whether that is known."""
        if not before or self.report.stopped:
            return False
        try:
            # Bisection would take as long again, and the quick experiments are still to come.
            with self._runner.half_of_the_time():
                if not self._fails_after(before, what, 1):
                    return False
        except OutOfTimeError:
            self.report.stopped = "budget"
            self._note(f"There was not enough time to run it {what}.")
            return False
        before = [each for each in before if each not in self._crashing]
        steps = _bisection_steps(before)

        def fails_after(tests: list[str]) -> bool:
            if failed := self._fails_after(tests, "after fewer and fewer of those", steps):
                self._found("order", self._seeds, tests)
            return failed

        self._found("order", self._seeds, before)
        polluters = fewest_polluters(before, fails_after)
        self._found("order", self._seeds, polluters)
        what, failures = "after the polluters", 0
        for done in range(_CONFIRMATIONS):
            failures += self._confirm_order(polluters, what, done)
            if self._fails_alone(self._seeds, _ALONE, done=done):
                self._measure_rate(self._seeds, _ALONE)
                return True
        if failures == _CONFIRMATIONS:
            self.report.confirmed = True
            return True
        if not failures:
            self._found("not-reproduced", {})
        # Chance plays a part, so the other tests may play none.
        while len(self._alone[_key(self._seeds)]) < _MAX_RUNS_FOR_RATE:
            if self._fails_alone(self._seeds, _ALONE, _MAX_RUNS_FOR_RATE):
                self._measure_rate(self._seeds, _ALONE)
                return True
        self._note("It fails only sometimes after other tests, which misleads bisection.")
        return failures > 0

    def _confirm_order(self, polluters: list[str], what: str, done: int) -> bool:
        """Run the very command that the user will be given, if that keeps the tests in order."""
        tests = [*polluters, self._test]
        self._progress("confirming", done, _CONFIRMATIONS)
        run = self._runner.run_as_shown(tests, self._seeds)
        if list(dict.fromkeys(run.started)) == tests:
            return self._record(run, what)
        self._note("A plugin or conftest.py reorders the command's tests; turn that off to run it.")
        return self._fails_after(polluters, what, _CONFIRMATIONS)

    def _fails_after(self, before: list[str], what: str, total: int) -> bool:
        while True:
            self._progress(what, self._experiment_runs(what), total)
            tests = [each for each in before if each not in self._crashing]
            run = self._runner.run([*tests, self._test], self._seeds)
            if run.crashed in (None, self._test):
                return self._record(run, what)
            self._crashing.add(str(run.crashed))
            self._note(f"{run.crashed} ends the pytest process here, so it was left out.")

    def _fails_alone(
        self, seeds: Seeds, what: str, total: int = _CONFIRMATIONS, done: int | None = None
    ) -> bool:
        self._progress(what, self._experiment_runs(what) if done is None else done, total)
        run, test = self._runner.run([self._test], seeds), self._test
        if not self._alone and (test in run.skipped or test not in run.started):
            why = run.skipped.get(test) or next(iter(run.collection_errors.values()), None)
            raise InputError(f"pytest does not run {test} here: {why or run.last_words}")
        if run.has_expected_failure:
            self._note("It is marked xfail, so add --runxfail to the command to see the failure.")
        failed = self._record(run, what)
        self._alone.setdefault(_key(seeds), []).append(failed)
        return failed

    def _record(self, run: PytestRun, what: str) -> bool:
        """Count the run under its experiment, and return whether the test failed."""
        self._has_run = self._test in run.started and self._test not in run.skipped
        if not self._has_run:
            self._note(f"It was skipped, or not reached, in a run {what}.")
            return False
        tried = self.report.tried
        if (experiment := next((each for each in tried if each.what == what), None)) is None:
            tried.append(experiment := Experiment(what))
        experiment.runs += 1
        if self._test in run.failed:
            experiment.failures += 1
            self.report.error = safe_line(run.failed[self._test])
        return self._test in run.failed

    def _experiment_runs(self, what: str) -> int:
        return sum(each.runs for each in self.report.tried if each.what == what)

    def _found(self, kind: FlakeKind, seeds: Seeds, polluters: Sequence[str] = ()) -> None:
        report = self.report
        report.kind, report.seeds, report.polluters = kind, dict(seeds), list(polluters)
        report.seed = int(next(iter(seeds.values()))) if kind == "seed" else None
        report.command = None
        if kind != "not-reproduced":
            report.command = self._runner.command_line([*polluters, self._test], seeds)

    def _note(self, text: str) -> None:
        if text not in self.report.notes:
            self.report.notes.append(text)


def _own_seeds() -> dict[str, str]:
    given = os.environ.get("PYTHONHASHSEED", "")
    return {"hash_seed": given if given.isdecimal() else "1"}


def _bisection_steps(tests: list[str]) -> int:
    return len(tests).bit_length() + 1


def _key(seeds: Seeds) -> str:
    return " ".join(seed_settings(seeds))


def _package_differences(job: FailedJob, collected: PytestRun) -> list[PackageDifference] | None:
    """Return the job's packages that this machine lacks or has in another version, those first."""
    here = {canonical(name): version for name, version in collected.packages.items()}
    # Drivers and tools have a capital in their name, and of those only Python is known here.
    named = ((name_of(key), version) for key, version in job.packages.items())
    in_job = {name: version for name, version in named if name.islower() or name == "Python"}
    found = [PackageDifference(name, in_job[name], here.get(name.lower())) for name in in_job]
    different = [each for each in found if each.job != each.here]
    return sorted(different, key=lambda each: (each.here is None, each.name)) if found else None
