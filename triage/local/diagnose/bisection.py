"""Narrows the tests that ran before a failure down to those that cause it."""

from collections.abc import Callable

FailsAfter = Callable[[list[str]], bool]
"""Runs the given tests and then the flaky one, and returns whether that failed."""


def fewest_polluters(tests: list[str], fails_after: FailsAfter) -> list[str]:
    """Return tests after which it still fails, in their order, and none of which can be left out.

    It must be known to fail after `tests`, and to pass alone. One polluter among n tests takes at
    most log2(n) + 1 calls, which together run about n tests.
    """
    suspects, is_proven = tests, True
    while len(suspects) > 1:
        # The later half is tried, so that no test which cleans up after a polluter can hide it.
        earlier, later = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        if is_proven := fails_after(later):
            tests = later
        suspects = later if is_proven else earlier
    if is_proven or fails_after(suspects):
        return suspects
    return _needed_together(tests, fails_after)


def _needed_together(tests: list[str], fails_after: FailsAfter) -> list[str]:
    """Find the last test that is needed, then the last before that, until those are enough."""
    needed: list[str] = []
    while True:
        passing, failing = 0, len(tests)
        while failing - passing > 1:
            middle = (passing + failing) // 2
            if fails_after(tests[:middle] + needed):
                failing = middle
            else:
                passing = middle
        tests, needed = tests[: failing - 1], [tests[failing - 1], *needed]
        if not tests or fails_after(needed):
            return needed
