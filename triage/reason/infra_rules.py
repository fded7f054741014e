"""What `reason/` knows of the rules: whether one would excuse a line or a failure."""

from collections.abc import Callable
from dataclasses import dataclass

from triage.core.failure import Failure


@dataclass(frozen=True, slots=True)
class InfraRules:
    excuses_line: Callable[[str], bool]

    def excuses(self, failure: Failure) -> bool:
        return any(map(self.excuses_line, failure.errors))
