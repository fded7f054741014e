"""Read a labels file: one JSON object a line, naming a log and its verdict."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from classifiers.learning.example import VERDICTS
from triage.core.failure import InputError
from triage.core.text import decode_text

_MAX_BYTES = 64 << 20
_SAMPLE = '{"file": "logs/1.log", "verdict": "real"}'


@dataclass(frozen=True, slots=True)
class Label:
    line_number: int
    path: Path
    verdict: str
    time: datetime | None


def read_labels(file: Path) -> tuple[list[Label], dict[int, str]]:
    """The good lines, oldest first, and what is wrong with each of the others."""
    labels: dict[Path, Label] = {}
    faults: dict[int, str] = {}
    for number, line in enumerate(_lines(file), 1):
        if not (line := line.strip().lstrip("\ufeff")) or line.startswith("#"):
            continue
        try:
            label = _label(line, number, file.parent)
        except InputError as error:
            faults[number] = str(error)
            continue
        # A log that counted twice could be both learned and tested on.
        first = labels.setdefault(label.path, label)
        if first.verdict != label.verdict:
            faults[number] = f"line {first.line_number} calls the same log {first.verdict}"
    undated = [label for label in labels.values() if label.time is None]
    if len(undated) == len(labels):
        return undated, faults
    faults |= {label.line_number: "has no `time`, though other lines do" for label in undated}
    dated = {label: label.time for label in labels.values() if label.time}
    return sorted(dated, key=dated.__getitem__), faults


def _lines(file: Path) -> list[str]:
    try:
        with file.open("rb") as stream:
            content = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the labels in {file}: {error.strerror}") from None
    if len(content) > _MAX_BYTES:
        raise InputError(f"{file} is larger than {_MAX_BYTES >> 20} MB")
    text = decode_text(content)
    if text.lstrip().startswith("["):
        raise InputError(f"{file} is a JSON list; write one object a line, such as {_SAMPLE}")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _label(line: str, number: int, folder: Path) -> Label:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        entry = None
    if not isinstance(entry, dict):
        raise InputError(f"not a JSON object on one line, such as {_SAMPLE}")
    name, verdict = entry.get("file"), entry.get("verdict")
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise InputError("needs a `file`: the path of a log, relative to the labels file")
    if not isinstance(verdict, str) or verdict.strip().lower() not in VERDICTS:
        raise InputError(f"`verdict` must be real, infra or flaky, not {json.dumps(verdict):.40}")
    path = _find(folder.absolute(), name)
    return Label(number, path, verdict.strip().lower(), _time(entry.get("time")))


def _find(folder: Path, name: str) -> Path:
    """The name as it stands, or else without padding and with a Windows path's slashes turned."""
    try:
        for spelling in (name, name.strip().replace("\\", "/")):
            if (folder / spelling).exists():
                return (folder / spelling).resolve()
    except OSError as error:
        raise InputError(f"{name:.200}: {error.strerror}") from None
    raise InputError(f"{name}: no such file, relative to the labels file")


def _time(value: Any) -> datetime | None:
    if value is None:
        return None
    try:
        time = datetime.fromisoformat(value.strip())
    except (AttributeError, ValueError):
        raise InputError(
            f"`time` must be ISO 8601, such as 2026-01-31T12:00:00Z, not {json.dumps(value):.40}"
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
