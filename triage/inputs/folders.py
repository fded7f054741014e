"""Lists the files below a folder, without leaving it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from triage.inputs.entry import Entry
from triage.inputs.roles import is_clutter
from triage.inputs.storage import file_region, unreadable


def walk(root: str, count: Callable[[], None], warn: Callable[[str, str], None]) -> Iterator[Entry]:
    pending = [(root, "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            children = _children(folder, count)
        except OSError as error:
            if not prefix:
                raise unreadable(error) from error
            warn(prefix, str(unreadable(error)))
            continue
        for child in children:
            path = prefix + child.name
            try:
                if child.is_symlink():
                    # What a link points to inside the folder is read under its own name.
                    if not _resolved(child.path).is_relative_to(_resolved(root)):
                        warn(path, "a symbolic link that leads out of the folder was not followed")
                elif child.is_dir():
                    pending.append((child.path, f"{path}/"))
                elif child.is_file():
                    yield Entry.stored(path, file_region(child.path, child.stat().st_size))
            except OSError as error:
                warn(path, str(unreadable(error)))


def _children(folder: str, count: Callable[[], None]) -> list[os.DirEntry[str]]:
    children = []
    with os.scandir(folder) as listing:
        for child in listing:
            count()
            if not is_clutter(child.name):
                children.append(child)
    return sorted(children, key=lambda child: child.name)


def _resolved(path: str) -> Path:
    # Path.resolve raises on a loop of links.
    return Path(os.path.realpath(path))
