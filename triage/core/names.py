"""Test names, as logs, JUnit files and reports each spell them."""

from __future__ import annotations

import re

_SEPARATOR = re.compile(r"\.py::|::|[./\\]| [>›] ")
_DEVICE_AND_TYPE = re.compile(r"_(?:cpu|cuda|xpu|mps|meta)(?:_(?:b?float|u?int|complex|bool)\w*)?$")


def name_parts(test: str) -> tuple[str, ...]:
    """Folders, module, class and function. Parameters stay on the last part."""
    path, bracket, parameters = test.partition("[")
    if not path:
        return (test,)
    *owners, last = _SEPARATOR.split(path.removesuffix(".py").removesuffix("()"))
    return (*owners, last + bracket + parameters)


def same_test(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether one name is the end of the other: formats differ in how much of a path they give."""
    shared = min(len(one), len(other))
    return one[-shared:] == other[-shared:]


def family(test: str) -> str:
    """A test's function, without the parameters, device and dtype that it was made with."""
    function = name_parts(test)[-1]
    return _DEVICE_AND_TYPE.sub("", function.partition("[")[0] or function)
