"""Runs a command in a child process, and measures its time and memory."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CLASSIFY = (sys.executable, "-m", "triage", "classify", "--json")


@dataclass(frozen=True, slots=True)
class Measurement:
    status: int
    """The exit status, or minus the number of the signal that killed it."""
    wall_seconds: float
    cpu_seconds: float
    peak_mb: float
    stderr: str


def measure(
    command: Sequence[str | Path], output: Path, caps: dict[int, int] | None = None
) -> Measurement:
    """Run the command with its standard output in `output`, under the rlimits in `caps`.

    The child starts as a fork, so its peak memory is never below that of the calling process.
    """

    def apply_caps() -> None:
        for kind, limit in (caps or {}).items():
            resource.setrlimit(kind, (limit, limit))

    with output.open("wb") as out, tempfile.TemporaryFile() as errors:
        started = time.monotonic()
        child = subprocess.Popen(command, stdout=out, stderr=errors, preexec_fn=apply_caps)
        _, status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.monotonic() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        stderr = errors.read().decode(errors="replace").strip()
    peak_mb = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return Measurement(
        child.returncode, wall_seconds, usage.ru_utime + usage.ru_stime, peak_mb, stderr
    )
