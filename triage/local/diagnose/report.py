"""What `triage diagnose` found. The field names are JSON keys."""

from dataclasses import dataclass, field
from typing import Literal

FlakeKind = Literal["order", "seed", "random", "always", "not-reproduced"]


@dataclass(slots=True)
class Experiment:
    """One way of running the test, and how it went."""

    what: str
    runs: int = 0
    failures: int = 0


@dataclass(frozen=True, slots=True)
class PackageDifference:
    name: str
    job: str
    here: str | None
    """None if it is not installed."""


@dataclass(slots=True)
class FlakeReport:
    test: str
    kind: FlakeKind = "not-reproduced"
    confirmed: bool = False
    """Whether repeating the experiment gave the same result."""
    polluters: list[str] = field(default_factory=list)
    seed: int | None = None
    """For the kind `seed`: the one that decides, or the first of those that do together."""
    seeds: dict[str, str] = field(default_factory=dict)
    """The seeds that `command` sets."""
    rate: float | None = None
    """For the kind `random`: the share of runs that failed."""
    command: str | None = None
    error: str | None = None
    job_error: str | None = None
    tried: list[Experiment] = field(default_factory=list)
    packages: list[PackageDifference] | None = None
    """None if the job's files list no packages."""
    notes: list[str] = field(default_factory=list)
    stopped: Literal["budget", "interrupt"] | None = None
    runs: int = 0
    """How many times pytest was started."""
    seconds: float = 0
