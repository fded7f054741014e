"""Tell from job names which platforms they ran on, and which matrix values the failures share."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import combinations

from triage.core.names import JobName

_PLATFORM = re.compile(
    r"(?i)(?<![a-z])(linux|ubuntu|windows|macos|ios|android|arm64|aarch64|cuda|rocm|xpu|mps|cpu)"
)
_SEPARATOR = re.compile(r"([-_ /]+)")
_MAX_SPLITS, _MAX_VALUES, _MAX_GLOBS, _MAX_ALTERNATIVES = 12, 20, 50, 3


def platforms(jobs: Iterable[tuple[str, tuple[str, ...]]]) -> list[str]:
    """Return the systems and devices named in the jobs, each given as (name, runner labels)."""
    text = " ".join(word for name, labels in set(jobs) for word in (name, *labels))
    return sorted({word.lower() for word in _PLATFORM.findall(text)})


def failing_matrix_values(red: Collection[str], green: Collection[str]) -> str | None:
    """Return the matrix values that all red jobs have and no green job has, given their names.

    Examples: `windows-latest`, `*-torch-nightly`, `macos-14 with 3.13` and `3.9 or 3.10`.
    """
    failed = sorted(set(red))
    # A green job outside the failed jobs' matrices, such as the linter, is no evidence.
    matrices = set(map(_matrix_name, failed))
    passed = [name for name in green if _matrix_name(name) in matrices]
    if not passed or not set(failed).isdisjoint(passed):
        return None
    red_values, green_values = list(map(_values, failed)), list(map(_values, passed))
    red_globs, green_globs = list(map(_globs, red_values)), list(map(_globs, green_values))
    shared = [glob for glob in red_globs[0] if all(glob in each for each in red_globs)]
    if len(failed) == 1:
        # One job is too few to generalise from, so only its exact values count.
        shared = [glob for glob in shared if glob in red_values[0]]
    shared.sort(key=lambda glob: (glob.count("*"), -len(glob)))
    for size in (1, 2):
        for globs in combinations(shared[:_MAX_GLOBS], size):
            if not any(all(glob in each for glob in globs) for each in green_globs):
                only_repeats_name = len(failed) == 1 and size == len(red_values[0])
                return None if only_repeats_name else " with ".join(globs)
    return _alternatives(red_values, green_values)


# The same green jobs are compared with the jobs of each failure.
@lru_cache(maxsize=1024)
def _matrix_name(name: str) -> str:
    """Return `test` for both `test (linux)` and `test-linux`."""
    return JobName.parse(name).prefix if "(" in name else _SEPARATOR.split(name)[0]


def _values(name: str) -> list[str]:
    parsed = JobName.parse(name)
    values = parsed.matrix_values + parsed.truncated_values
    return [value for value in values if value][:_MAX_VALUES] or [name]


def _globs(values: list[str]) -> dict[str, None]:
    """Return, as an ordered set, the values and their globs: `a-b` gives `a-*` and `*-b`."""
    globs = dict.fromkeys(values)
    for value in values:
        # Words are at even indexes, and the separators between them at odd ones.
        pieces = _SEPARATOR.split(value, _MAX_SPLITS)
        for start in range(0, len(pieces), 2):
            for end in range(start + 1, len(pieces) + 1, 2):
                before = f"*{pieces[start - 1]}" if start else ""
                after = f"{pieces[end]}*" if end < len(pieces) else ""
                globs[before + "".join(pieces[start:end]) + after] = None
    return globs


def _alternatives(red_values: list[list[str]], green_values: list[list[str]]) -> str | None:
    """Return `a or b` if a few values of one matrix variable cover all red jobs and no green."""
    in_green = {value for values in green_values for value in values}
    for column in zip(*red_values, strict=False):
        values = sorted(set(column))
        is_few = len(values) < len(red_values) and len(values) <= _MAX_ALTERNATIVES
        if is_few and in_green.isdisjoint(values):
            return " or ".join(values)
    return None
