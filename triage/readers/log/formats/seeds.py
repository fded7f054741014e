"""Find the seeds with which tests were shuffled or run, and give them to the tests that failed."""

import re
from bisect import bisect_right

from triage.readers.error_text import with_details
from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import LogFormat, on
from triage.readers.log.matches import TEST_SUMMARIES, LogMatch, MatchRole

# Each group is named for its key in a failure's `details`. A value is digits or one of a few words,
# because it ends up in commands.
_SEED = re.compile(
    r"""(?:PYTHONHASHSEED(?:=|: )["']?(?P<hash_seed>\d{1,10})"""
    r"""|--randomly-seed[= ]["']?(?P<randomly_seed>\d{1,20})"""
    r"""|--random-order-seed[= ]["']?(?P<random_order_seed>\d{1,20})"""
    r"""|--random-order-bucket[= ]["']?"""
    r"(?P<random_order_bucket>global|package|module|class|parent|grandparent)"
    r"|Randomizing tests' orders with a seed of (?P<gtest_seed>\d{1,5})"
    r"|-test\.shuffle (?P<go_shuffle_seed>\d{1,20}))(?!\w)",
    re.ASCII,
)
# A step that prints more seeds than this keeps the latest.
_MAX_LINES = 10_000


def seeds_in(text: str) -> dict[str, str]:
    """Return the last value that the text gives each kind of seed."""
    return {str(each.lastgroup): each[each.lastindex or 0] for each in _SEED.finditer(text)}


class Seeds(LogFormat):
    reports_tests = reads_commands = True

    def __init__(self, matches: list[LogMatch]) -> None:
        super().__init__(matches)
        self._printed: list[tuple[int, dict[str, str]]] = []

    @on(
        r"PYTHONHASHSEED(?:=|: )",
        r"--random(?:ly-seed|-order-seed|-order-bucket)[= ]",
        r"^(?:\d+: )?Note: Randomizing tests' orders",
        r"^-test\.shuffle \d",
    )
    def on_seed(self, _: re.Match[str], cursor: LogCursor) -> bool:
        if seeds := seeds_in(cursor.text):
            self._printed.append((cursor.number, seeds))
            del self._printed[:-_MAX_LINES]
        return False

    def add_to_tests(self, of_step: dict[str, str]) -> None:
        """Give each failed test the seeds of its own run of a test runner, or else the step's.

        The matches must be in the order of their lines.
        """
        current, done = dict(of_step), 0
        for match in self.matches:
            reached = bisect_right(self._printed, match.first_line, key=lambda each: each[0])
            for _, seeds in self._printed[done:reached]:
                current |= seeds
            done = reached
            if match.role is MatchRole.TEST and current:
                match.failure = with_details(match.failure, **current)
            elif match.role in TEST_SUMMARIES:
                # The next run prints its own seeds, but a variable stays set.
                current = of_step | {name: current[name] for name in {"hash_seed"} & current.keys()}
