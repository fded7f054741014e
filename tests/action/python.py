"""Stands in for the Python that setup-python gives, and for pip.

The virtual environments are real. pip makes only the listed libraries importable in them, by links
to those that the tests run with, so a library that is missing from a list fails here too.
"""

import re
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
SITE_PACKAGES = f"lib/python3.{sys.version_info.minor}/site-packages"
_FOLDER = TemporaryDirectory(prefix="triage-python-")

_PYTHON = """#!/bin/sh
case "$LD_LIBRARY_PATH:" in
  "$TEST_LIBRARIES:"*) ;;
  *) [ -z "$TEST_LIBRARIES" ] || exit 127 ;;
esac
[ "$2 $3" = "-m venv" ] || exec "{real}" "$@"
"{real}" "$@" --without-pip && cp "{folder}"/stand-ins/* "$5/{site_packages}"
"""
_PIP = """
import json, os, pathlib, sys
settings = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
with open(os.environ["TEST_PIP_CALLS"], "a") as calls:
    print(json.dumps([sys.prefix, os.getcwd(), sys.argv[1:], settings]), file=calls)
if settings.get("PIP_NO_INDEX"):
    sys.exit("ERROR: No matching distribution found")
links = pathlib.Path(FOLDER, pathlib.Path(sys.argv[-1]).stem)
pathlib.Path(__file__).with_name("libraries.pth").write_text(str(links))
"""
_AT_START = """
import os
if not os.environ.get("LD_LIBRARY_PATH", "").startswith(os.environ["TEST_LIBRARIES"]):
    os._exit(127)
if now := os.environ.get("TEST_NOW"):
    import contextlib
    with contextlib.suppress(ImportError):
        import time_machine
        time_machine.travel(float(now)).start()
"""


def requirements(name):
    """Return the names in a file of action/."""
    lines = re.findall(r"^[^#\n].*", (ROOT / "action" / name).read_text(), re.MULTILINE)
    nested = [each for line in lines if line[0] == "-" for each in requirements(line[3:])]
    return nested + [line for line in lines if line[0] != "-"]


def with_dependencies(names):
    found, waiting = {}, list(map(Requirement, names))
    while waiting:
        wanted = waiting.pop()
        installed = metadata.distribution(wanted.name)
        found[installed.name] = installed
        for each in map(Requirement, installed.requires or ()):
            extras = wanted.extras or {""}
            is_needed = not each.marker or any(each.marker.evaluate({"extra": e}) for e in extras)
            waiting += [each] * is_needed
    return list(found.values())


@cache
def stand_in_python():
    folder = Path(_FOLDER.name)
    for mode in ("paths", "bot"):
        (folder / mode).mkdir()
        for each in with_dependencies([*requirements(f"{mode}.txt"), "time-machine"]):
            for top in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
                if not (folder / mode / top).exists():
                    (folder / mode / top).symlink_to(each.locate_file(top))
    (folder / "stand-ins").mkdir()
    (folder / "stand-ins/pip.py").write_text(f"FOLDER = {str(folder)!r}{_PIP}")
    # Python reads .pth files in order, and a sitecustomize of the system's would hide one here.
    (folder / "stand-ins/at_start.py").write_text(_AT_START)
    (folder / "stand-ins/zzz.pth").write_text("import at_start")
    (python := folder / "bin/python").parent.mkdir()
    python.write_text(
        _PYTHON.format(real=sys.executable, folder=folder, site_packages=SITE_PACKAGES)
    )
    python.chmod(0o755)
    return python
