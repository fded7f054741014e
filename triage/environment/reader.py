"""One job's environment, from its log and its error reports."""

from __future__ import annotations

from collections.abc import Iterable

from triage.core.failure import Failure
from triage.environment.machine import Machine
from triage.environment.naming import REPORTED, canonical, key_of, module_of, name_of
from triage.environment.packages import Packages


class EnvironmentReader:
    def __init__(self) -> None:
        self._packages, self._machine = Packages(), Machine()

    def feed(self, lines: bytes) -> None:
        """Take cleaned lines, each with its line break in front."""
        self._packages.feed(lines)
        self._machine.feed(lines)

    def finish(self, failures: Iterable[Failure] = ()) -> dict[str, str]:
        """A failure's report gives the versions that the log does not."""
        versions = self._packages.versions
        logged = {module_of(name_of(key)) for key in versions}
        for told in dict.fromkeys(failure.details.get("versions", "") for failure in failures):
            for name, _, version in (each.partition(" ") for each in told.split(", ")):
                if version and module_of(canonical(name)) not in logged:
                    versions[key_of(canonical(name), REPORTED)] = version
        return versions | self._machine.versions
