"""Run a command as if it had been started directly, and keep a copy of its output."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

_STDOUT, _STDERR = 1, 2
_POLL_SECONDS = 0.1
# A process that the command left behind, such as a server, may keep writing for ever.
_SECONDS_AFTER_EXIT = 2
_MAX_PENDING_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Ended:
    status: int
    """As a shell gives it: 128 plus the signal's number if a signal killed the command."""
    was_signalled: bool
    """This process got a signal while the command ran."""
    is_copy_whole: bool


def run_through(command: Sequence[str], copy: IO[bytes]) -> Ended:
    """Run the command with this process's input, output and signals. Raise OSError if it cannot.

    `copy` must be unbuffered.
    """
    received: list[int] = []
    process: subprocess.Popen[bytes] | None = None

    def forward(number: int, _: object) -> None:
        received.append(number)
        # A terminal sends these to the command itself, and a second one cuts its clean-up short.
        if process and not (number in (signal.SIGINT, signal.SIGQUIT) and _is_in_foreground()):
            process.send_signal(number)

    wanted = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    # The command inherits a signal that is ignored, as under `nohup`, only if it stays so.
    wanted_now = (each for each in wanted if signal.getsignal(each) != signal.SIG_IGN)
    handlers = {each: signal.signal(each, forward) for each in wanted_now}
    try:
        # One pipe keeps the order of lines exactly, if both streams go to one place anyway.
        stderr = subprocess.STDOUT if os.path.sameopenfile(_STDOUT, _STDERR) else subprocess.PIPE
        # Python would hold back its output, because it goes to a pipe.
        env = {"PYTHONUNBUFFERED": "1", **os.environ}
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, env=env) as process:
            for number in received:
                process.send_signal(number)
            is_copy_whole = _relay(process, copy)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    status = process.returncode
    return Ended(128 - status if status < 0 else status, bool(received), is_copy_whole)


def _relay(process: subprocess.Popen[bytes], copy: IO[bytes]) -> bool:
    """Pass on the output as it comes, and copy it by whole lines. Return whether all was copied."""
    pending = {_STDOUT: b"", _STDERR: b""}
    is_whole, deadline = True, None

    def keep(lines: bytes) -> None:
        nonlocal is_whole
        try:
            is_whole &= copy.write(lines) == len(lines)
        except OSError:
            is_whole = False  # A full disk must not stop the tests.

    with selectors.DefaultSelector() as selector:
        for pipe, target in ((process.stdout, _STDOUT), (process.stderr, _STDERR)):
            if pipe:
                selector.register(pipe, selectors.EVENT_READ, target)
        while selector.get_map():
            has_ended = process.poll() is not None
            ready = sorted((key for key, _ in selector.select(_POLL_SECONDS)), key=lambda k: k.data)
            if has_ended and not ready:
                break
            for key in ready:
                if not (data := os.read(key.fd, _MAX_PENDING_BYTES)):
                    selector.unregister(key.fileobj)
                _write_all(key.data, data)
                text = pending[key.data] + data
                end = len(text) if len(text) > _MAX_PENDING_BYTES else text.rfind(b"\n") + 1
                keep(text[:end])
                pending[key.data] = text[end:]
            # One read empties a pipe, so by now all that the command itself wrote has been read.
            if has_ended:
                deadline = deadline or time.monotonic() + _SECONDS_AFTER_EXIT
                if time.monotonic() > deadline:
                    break
    keep(b"".join(rest + b"\n" for rest in pending.values() if rest))
    return is_whole


def _write_all(target: int, data: bytes) -> None:
    # The tests go on, and are judged, even if nobody reads their output any more.
    with suppress(OSError):
        while data:
            try:
                data = data[os.write(target, data) :]
            except BlockingIOError:
                time.sleep(_POLL_SECONDS / 10)


def _is_in_foreground() -> bool:
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
