"""Finds the test that the user means among those that pytest has collected."""

from rapidfuzz import process

from triage.core.failure import InputError
from triage.core.names import name_parts, same_test
from triage.local.diagnose.failed_job import FailedJob, TestIndex
from triage.local.diagnose.runner import PytestRun


def select_test(name: str, collected: PytestRun, job: FailedJob) -> str:
    """Return the one id that `name` is, or ends. Parameters may be left out if only one failed."""
    tests = list(collected.files)
    if name in collected.files:
        return name
    parts = name_parts(name)
    found = TestIndex(tests).find(name) or [
        each for each in tests if same_test(name_parts(each.partition("[")[0]), parts)
    ]
    found = [each for each in found if job.failure_of(each)] or found
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{name} may mean {len(found):,} tests; name one: {', '.join(found[:5])}")
    for file, error in collected.collection_errors.items():
        if not tests or same_test(name_parts(file), name_parts(name.partition("::")[0])):
            raise InputError(f"pytest cannot collect {file or 'the tests'}: {error}")
    if not tests:
        raise InputError(f"pytest collects no test in this folder: {collected.last_words}")
    closest = process.extractOne(name, tests, score_cutoff=80)
    hint = "If it needs a path or options, give the pytest command after --"
    hint = f"Did you mean {closest[0]}?" if closest else hint
    raise InputError(f"{name} is not among the {len(tests):,} tests that pytest collects. {hint}")
