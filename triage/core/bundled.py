"""Files that live at the top of the repository and ship inside the wheel."""

from __future__ import annotations

from pathlib import Path


def bundled(name: str) -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / "_bundled" / name
    return in_wheel if in_wheel.exists() else package.parent / name
