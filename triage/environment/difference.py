"""Which changes between two environments could bear on a failure."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from triage.core.context import short_key
from triage.core.failure import Failure
from triage.environment.naming import (
    REPORTED,
    RUNNER_IMAGE,
    canonical,
    is_package,
    key_of,
    module_of,
    name_of,
)

# Changes to these alter results without ever being on the stack. The likeliest come first.
_NUMERICAL = re.compile(
    r"(torch$)|(onnxruntime$|jax|tensorflow$|executorch|iree|vllm)"
    r"|(torch|onnx|ort-|tf-|tensorflow|transformers|triton)|(numpy$|scipy$)"
    r"|(nvidia-|cuda|cudnn|rocm|intel-|mkl)"
)
_UNRELEASED = re.compile(r"dev|nightly|\d(?:a|b|rc)\d|git|20\d{6}")
_ONLY_TYPES = re.compile(r"^types-|-stubs$")
# These are released with torch and pinned by it, so their move is a part of its move.
_COMES_WITH_TORCH = re.compile(r"torch(?:vision|audio|text|codec)?$|triton$|nvidia-")
_WORD = re.compile(r"[A-Za-z][\w-]+")
_INSTALLED = re.compile(r"-packages[/\\]_?(?:google[/\\])?(\w+)")
_USES_THE_TOOLCHAIN = ("build", "crash", "dependency", "config")
_NAMED, _FRAMEWORK, _PREVIEW, _MACHINE = 1000, 2000, 3000, 4000

Cleared = set[tuple[str, str]]
Doubt = Literal["only-here", "edits-code", "edits-pins"]


@dataclass(frozen=True, slots=True)
class VersionChange:
    name: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.name} {self.old} -> {self.new}"


@dataclass(frozen=True, slots=True)
class EnvironmentChange:
    """How the environment in which a failure began differs from the last in which it passed."""

    since_sha: str | None
    """The last green commit."""
    changes: tuple[VersionChange, ...] = ()
    """Those that matter, those in the stack first."""
    others: int = 0
    """How many more moved."""
    other_prs: int = 0
    """Other PRs with this failure since that change."""
    doubt: Doubt | None = None
    """Set where only this PR is known to fail so: it may be the cause, whatever moved."""
    unmatched: int = 0
    """How many packages only one of the two runs lists: they may have moved too."""

    @property
    def suspect(self) -> VersionChange | None:
        """The change that best explains the failure."""
        if not self.changes:
            return None
        first = self.changes[0]
        if not _COMES_WITH_TORCH.match(module_of(first.name)):
            return first
        return next((each for each in self.changes if module_of(each.name) == "torch"), first)

    @property
    def incident(self) -> str | None:
        """Equal for all failures that begin with one change. A PR's own edit is no incident."""
        if (suspect := self.suspect) is None or self.doubt in ("edits-code", "edits-pins"):
            return None
        # Legs come from different versions, and get different builds (+cpu, +cu128) of the new.
        release, _, build = suspect.new.partition("+")
        is_rebuild = release == suspect.old.partition("+")[0]
        return short_key(module_of(suspect.name), release, build if is_rebuild else "")


@dataclass(frozen=True, slots=True)
class Difference:
    moved: list[VersionChange]
    unmatched: int

    def environment_change(
        self, failure: Failure, since_sha: str | None = None, *cleared: Cleared
    ) -> EnvironmentChange:
        """A version that is `cleared` was in a run without the failure, and explains nothing."""
        kept = tuple(
            change
            for change in relevant(self.moved, failure)
            if not any((change.name, change.new) in each for each in cleared)
        )
        return EnvironmentChange(
            since_sha, kept, len(self.moved) - len(kept), unmatched=self.unmatched
        )


def common_environment_change(
    shifts: Iterable[EnvironmentChange | None],
) -> EnvironmentChange | None:
    """The one to tell for several failures. A change explains none that also fail without it."""
    known = list(dict.fromkeys(filter(None, shifts)))
    suspects = {each.suspect and module_of(each.suspect.name) for each in known}
    if len(suspects) != 1:
        return next((each for each in known if not each.suspect), None)
    return max(known, key=lambda each: (each.incident is None, each.other_prs))


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[VersionChange]:
    """A package that only one side lists is no known change: logs list what they happen to."""
    return list(dict.fromkeys(each for each in _paired(before, after) if each.old != each.new))


def compare(before: Mapping[str, str], after: Mapping[str, str]) -> Difference | None:
    """None where too little is known: that the machine is the same says nothing of packages."""
    pairs = _paired(before, after)
    if not any(is_package(each.name) or each.old != each.new for each in pairs):
        return None
    unmatched = set(filter(is_package, map(name_of, before.keys() ^ after.keys())))
    return Difference(changes(before, after), len(unmatched))


def _paired(before: Mapping[str, str], after: Mapping[str, str]) -> list[VersionChange]:
    before, after = _as_logged(before, after), _as_logged(after, before)
    both = sorted(before.keys() & after.keys())
    return [VersionChange(name_of(key), before[key], after[key]) for key in both]


def _as_logged(own: Mapping[str, str], other: Mapping[str, str]) -> Mapping[str, str]:
    """Put a report's versions where the other run's log has its own."""
    reported = {name_of(key): v for key, v in own.items() if key == key_of(name_of(key), REPORTED)}
    placed = dict(own)
    for name, version in reported.items():
        keys = [key for key in other if module_of(name_of(key)) == name and key not in own]
        if len(keys) == 1:
            # A module may add a build (+cu128) to the version that pip knows.
            logged = other[keys[0]]
            placed[keys[0]] = logged if version.startswith(f"{logged}+") else version
    return placed


def relevant(moved: list[VersionChange], failure: Failure) -> list[VersionChange]:
    """Those in its stack, innermost first; those that it names; frameworks; the machine."""
    named = _named_by(failure) if moved else {}
    ranked = []
    for change in moved:
        rank = _standing(change, failure.kind in _USES_THE_TOOLCHAIN)
        if named and is_package(change.name):
            rank = named.get(module_of(change.name), named.get(change.name, rank))
        if rank is not None:
            ranked.append((rank, change))
    return [change for _, change in sorted(ranked, key=lambda each: each[0])]


def _named_by(failure: Failure) -> dict[str, int]:
    files = [frame.file for frame in reversed(failure.frames)]
    words = _WORD.findall(" ".join([failure.line, *failure.errors, *files]))
    named = dict.fromkeys(map(canonical, words), _NAMED)
    for depth, module in enumerate(_INSTALLED.findall(" ".join(files))[:_NAMED]):
        name = canonical(module)
        named[name] = min(depth, named.get(name, depth))
    # The harness is on every stack, so it explains less than a framework that moved.
    return named | {name: _PREVIEW for name in ("pytest", "pluggy") if name in named}


@lru_cache(maxsize=4096)
def _standing(change: VersionChange, uses_toolchain: bool) -> int | None:
    """How a change ranks for a failure that does not name it."""
    if change.name == RUNNER_IMAGE:
        # A hosted image is rolled out over days, so two attempts often get different builds.
        is_same_system = change.old.split()[:1] == change.new.split()[:1]
        return None if is_same_system and not uses_toolchain else _MACHINE + 1
    if not is_package(change.name):
        return _MACHINE
    if numerical := _NUMERICAL.match(module_of(change.name)):
        return _FRAMEWORK + (numerical.lastindex or 0)
    is_preview = _UNRELEASED.search(f"{change.old} {change.new}")
    return _PREVIEW if is_preview and not _ONLY_TYPES.search(change.name) else None
