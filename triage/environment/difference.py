"""Compare the versions that two jobs ran with, and rank the changes that may explain a failure."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from triage.core.context import short_key
from triage.core.failure import Failure
from triage.environment.naming import REPORTED, RUNNER_IMAGE, canonical, key_of, module_of, name_of

# These packages can change numerical results without being on the stack. Each group is a likelier
# cause than the next.
_NUMERICAL = re.compile(
    r"(torch$)|(onnxruntime$|jax|tensorflow$|executorch|iree|vllm)"
    r"|(torch|onnx|ort-|tf-|tensorflow|transformers|triton)|(numpy$|scipy$)"
    r"|(nvidia-|cuda|cudnn|rocm|intel-|mkl)"
)
_UNRELEASED = re.compile(r"dev|nightly|\d(?:a|b|rc)\d|git|20\d{6}")
_ONLY_TYPES = re.compile(r"^types-|-stubs$")
# These are released with torch and pinned by it, so they change whenever torch does.
_COMES_WITH_TORCH = re.compile(r"torch(?:vision|audio|text|codec)?$|triton$|nvidia-")
_WORD = re.compile(r"[A-Za-z][\w-]+")
_SITE_PACKAGE = re.compile(r"-packages[/\\]_?(?:google[/\\])?(\w+)")
_TOOLCHAIN_FAILURE_KINDS = ("build", "crash", "dependency", "config")
# A change's rank, likeliest cause first. A package on the stack ranks by its depth, from 0.
_NAMED, _FRAMEWORK, _PRERELEASE, _MACHINE = 1000, 2000, 3000, 4000

VersionSet = set[tuple[str, str]]
"""Pairs of a name and a version."""
Doubt = Literal["only-here", "edits-code", "edits-pins"]
"""Why a pull request may be the cause despite a version change: no other is known to fail this
way, it also edits the failing code, or it edits the dependency files."""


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
    """The changes that may explain the failure, likeliest first."""
    others: int = 0
    """How many other versions changed."""
    other_prs: int = 0
    """How many other pull requests have had this failure since the change."""
    doubt: Doubt | None = None
    """Set if only this pull request is known to have the failure."""
    unmatched: int = 0
    """How many packages only one of the two runs lists: they may have changed too."""

    @property
    def suspect(self) -> VersionChange | None:
        """The change that best explains the failure."""
        first = next(iter(self.changes), None)
        if first is None or not _COMES_WITH_TORCH.match(module_of(first.name)):
            return first
        return next((each for each in self.changes if module_of(each.name) == "torch"), first)

    @property
    def incident(self) -> str | None:
        """A key shared by all failures that one version change caused. None if the PR may have."""
        if (suspect := self.suspect) is None or self.doubt in ("edits-code", "edits-pins"):
            return None
        # Jobs may upgrade from different versions, and to different builds (+cpu, +cu128), so
        # neither is in the key unless only the build changed.
        release, _, build = suspect.new.partition("+")
        is_rebuild = release == suspect.old.partition("+")[0]
        return short_key(module_of(suspect.name), release, build if is_rebuild else "")


@dataclass(frozen=True, slots=True)
class Difference:
    """All version changes between two environments, whatever the failure."""

    changed: list[VersionChange]
    unmatched: int
    """How many packages only one of the two lists."""

    def environment_change(
        self, failure: Failure, since_sha: str | None = None, *harmless: VersionSet
    ) -> EnvironmentChange:
        """Return the changes that may explain the failure.

        `harmless` are the versions of other runs that did not have it, and so cannot be the cause.
        """
        kept = tuple(
            change
            for change in relevant_changes(self.changed, failure)
            if not any((change.name, change.new) in each for each in harmless)
        )
        others = len(self.changed) - len(kept)
        return EnvironmentChange(since_sha, kept, others, unmatched=self.unmatched)


def common_environment_change(
    changes: Iterable[EnvironmentChange | None],
) -> EnvironmentChange | None:
    """Return the change to report for a group of failures. It has no suspect if theirs differ."""
    known = list(dict.fromkeys(filter(None, changes)))
    suspects = {each.suspect and module_of(each.suspect.name) for each in known}
    if len(suspects) != 1:
        return next((each for each in known if not each.suspect), None)
    return max(known, key=lambda each: (each.incident is None, each.other_prs))


def changed_versions(before: Mapping[str, str], after: Mapping[str, str]) -> list[VersionChange]:
    """Return the changes among the names that both list. A log rarely lists every package."""
    return list(dict.fromkeys(each for each in _paired(before, after) if each.old != each.new))


def compare(before: Mapping[str, str], after: Mapping[str, str]) -> Difference | None:
    """Return the difference, or None if they list no package in common and nothing changed."""
    pairs = _paired(before, after)
    if not any(_is_package(each.name) or each.old != each.new for each in pairs):
        return None
    unmatched = set(filter(_is_package, map(name_of, before.keys() ^ after.keys())))
    return Difference(changed_versions(before, after), len(unmatched))


def _paired(before: Mapping[str, str], after: Mapping[str, str]) -> list[VersionChange]:
    before, after = _align_reported(before, after), _align_reported(after, before)
    both = sorted(before.keys() & after.keys())
    return [VersionChange(name_of(key), before[key], after[key]) for key in both]


def _align_reported(own: Mapping[str, str], other: Mapping[str, str]) -> Mapping[str, str]:
    """Return `own`, with its reported versions also under the keys that `other` has for them."""
    reported = {name_of(key): v for key, v in own.items() if key == key_of(name_of(key), REPORTED)}
    aligned = dict(own)
    for name, version in reported.items():
        keys = [key for key in other if module_of(name_of(key)) == name and key not in own]
        if len(keys) == 1:
            # A module may add a build (+cu128) to the version that pip knows.
            logged = other[keys[0]]
            aligned[keys[0]] = logged if version.startswith(f"{logged}+") else version
    return aligned


def relevant_changes(changes: list[VersionChange], failure: Failure) -> list[VersionChange]:
    """Return the changes that may explain the failure, likeliest first.

    The order is: packages on its stack (innermost first), packages named in its error, numerical
    frameworks, pre-releases, and the machine's drivers and tools.
    """
    named = _ranks_of_names(failure) if changes else {}
    ranked = []
    for change in changes:
        rank = _default_rank(change, failure.kind in _TOOLCHAIN_FAILURE_KINDS)
        if named and _is_package(change.name):
            rank = named.get(module_of(change.name), named.get(change.name, rank))
        if rank is not None:
            ranked.append((rank, change))
    return [change for _, change in sorted(ranked, key=lambda each: each[0])]


def _ranks_of_names(failure: Failure) -> dict[str, int]:
    """Return a rank for each word in the failure's error and stack, as a package name."""
    files = [frame.file for frame in reversed(failure.frames)]
    words = _WORD.findall(" ".join([failure.line, *failure.errors, *files]))
    named = dict.fromkeys(map(canonical, words), _NAMED)
    for depth, module in enumerate(_SITE_PACKAGE.findall(" ".join(files))[:_NAMED]):
        name = canonical(module)
        named[name] = min(depth, named.get(name, depth))
    # The test runner is on every stack, so it is a less likely cause than a framework.
    return named | {name: _PRERELEASE for name in ("pytest", "pluggy") if name in named}


@lru_cache(maxsize=4096)
def _default_rank(change: VersionChange, uses_toolchain: bool) -> int | None:
    """Return the change's rank for a failure that does not name it, or None if irrelevant."""
    if change.name == RUNNER_IMAGE:
        # A hosted image is rolled out over days, so two attempts often get different builds.
        is_same_system = change.old.split()[:1] == change.new.split()[:1]
        return None if is_same_system and not uses_toolchain else _MACHINE + 1
    if not _is_package(change.name):
        return _MACHINE
    if numerical := _NUMERICAL.match(module_of(change.name)):
        return _FRAMEWORK + (numerical.lastindex or 0)
    is_prerelease = _UNRELEASED.search(f"{change.old} {change.new}")
    return _PRERELEASE if is_prerelease and not _ONLY_TYPES.search(change.name) else None


def _is_package(name: str) -> bool:
    """Return whether the name is a package's. Others, such as `CUDA`, have a capital or a space."""
    return name == name.lower() and " " not in name
