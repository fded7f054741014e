"""Parse the names of jobs, and compare the names of tests across logs and reports."""

from __future__ import annotations

import re
from dataclasses import dataclass

_MATRIX_GROUP = re.compile(r"\(([^()]*)(\)|$)")
_SEPARATOR = re.compile(r"\.py::|::|[./\\]| [>›] ")
_DEVICE_AND_TYPE = re.compile(r"_(?:cpu|cuda|xpu|mps|meta)(?:_(?:b?float|u?int|complex|bool)\w*)?$")


@dataclass(frozen=True, slots=True)
class JobName:
    """The parts of a job's name. The examples are for `test (linux, 3.12) / unit`."""

    base: str
    """`test`: without matrix values and a reusable workflow's job. A skipped job has this name."""
    prefix: str
    """`test`: everything before the first bracket, or the whole name if it has none."""
    matrix_text: str
    """`linux, 3.12`: the text in the first brackets, or "" if there are none."""
    matrix_values: tuple[str, ...]
    """`("linux", "3.12")`: the values in all closed brackets."""
    truncated_values: tuple[str, ...]
    """The values after a bracket that is never closed, because GitHub cut a long name short."""
    template: str | None
    """`test (…) / unit`, which all jobs of the matrix share. None unless the name has exactly one
    pair of brackets, with text before and inside it."""

    @classmethod
    def parse(cls, name: str) -> JobName:
        before, _, rest = name.partition("(")
        inside, closing_bracket, after = rest.partition(")")
        closed: list[str] = []
        truncated: list[str] = []
        for group, end in _MATRIX_GROUP.findall(name):
            values = closed if end else truncated
            values.extend(value.strip() for value in group.split(","))
        has_one_pair = closing_bracket and name.count("(") == name.count(")") == 1
        return cls(
            base=name.partition(" (")[0].partition(" / ")[0],
            prefix=before.strip(),
            matrix_text=inside,
            matrix_values=tuple(closed),
            truncated_values=tuple(truncated),
            template=f"{before}(…){after}" if has_one_pair and before and inside else None,
        )


def name_parts(test: str) -> tuple[str, ...]:
    """Split a test's name into folders, module, class and function, which keeps its parameters."""
    path, bracket, parameters = test.partition("[")
    if not path:
        return (test,)
    *owners, last = _SEPARATOR.split(path.removesuffix(".py").removesuffix("()"))
    return (*owners, last + bracket + parameters)


def same_test(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Return whether one split name ends with the other. Formats give more or less of the path."""
    shared = min(len(one), len(other))
    return one[-shared:] == other[-shared:]


def function_of_test(test: str) -> str:
    """Return the test's function name, without parameters or PyTorch's device and dtype suffix."""
    function = name_parts(test)[-1]
    return _DEVICE_AND_TYPE.sub("", function.partition("[")[0] or function)
