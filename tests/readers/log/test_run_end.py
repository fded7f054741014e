"""The runners that tests/cli/test_gate.py does not start. The texts are cut from real output."""

import pytest

from triage.readers.log.run_end import read_run_end

JEST = """
Test Suites: 1 failed, 1 passed, 2 total
Tests:       1 failed, 2 passed, 3 total
Snapshots:   1 failed, 1 total
Ran all test suites.
"""
VITEST = """
 Test Files  1 failed | 1 passed (2)
      Tests  1 failed | 2 passed (3)
   Start at  20:48:10
"""
# Vitest prints this to standard error, so it may be read after the summary.
VITEST_REPORT = "AssertionError: expected 2 to be 1\n⎯⎯⎯⎯[1/1]⎯\n"
GTEST = """
[ RUN      ] Q.Flake
[INFO] The test's own output.
t.cc:2: Failure
[  FAILED  ] Q.Flake (0 ms)
[ RUN      ] Q.Ok
[       OK ] Q.Ok (0 ms)
[----------] Global test environment tear-down
[==========] 2 tests from 1 test suite ran. (0 ms total)
[  FAILED  ] 1 test, listed below:
[  FAILED  ] Q.Flake

 1 FAILED TEST
"""


@pytest.mark.parametrize("output", [JEST, VITEST, VITEST + VITEST_REPORT, GTEST])
def test_a_whole_run_has_its_count_and_no_problem(output):
    end = read_run_end(output.encode(), [], 1)
    assert (end.failed, end.problems) == (1, [])


@pytest.mark.parametrize(
    ("output", "problem"),
    [
        (JEST.replace("1 passed, 2 total", "1 of 2 total"), "stopped early"),
        ('\nJest: Coverage for branches (50%) does not meet "global" threshold' + JEST, "Coverage"),
        (VITEST.replace("(3)", "(5)"), "stopped early"),
        (VITEST + "     Errors  1 error\n", "another error"),
        (GTEST.replace("[       OK ]", "[  SKIPPED ]"), "--gtest_fail_fast"),
        (GTEST.replace("tear-down\n", "tear-down\nt.cc:4: Failure\n"), "outside the tests"),
        (GTEST + GTEST, "one at a time"),
        (JEST + VITEST, "one at a time"),
        ("\n--- FAIL: TestA (0.00s)\nFAIL\n", "no summary"),
    ],
)
def test_anything_else_is_a_problem(output, problem):
    assert problem in read_run_end(output.encode(), [], 1).problems[0]
