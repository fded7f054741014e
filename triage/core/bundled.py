"""Finds files that are at the top of the repository, and in `triage/_bundled/` once installed."""

from pathlib import Path


def bundled(name: str) -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / "_bundled" / name
    return in_wheel if in_wheel.exists() else package.parent / name
