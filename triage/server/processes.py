"""The service's processes. The worker is a child, so that reading a log never delays an answer."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from triage.bot import telemetry
from triage.core.failure import InputError
from triage.server.config import Config
from triage.store.database import Database, database_url

_SECONDS_BEFORE_RESTART, _SECONDS_TO_STOP = 1, 12


def serve(config: Config, host: str, port: int, dry_run: bool) -> None:
    import uvicorn

    from triage.server.endpoint import endpoint
    from triage.store.inbox import Inbox

    secret = config.secret()
    # The worker would fail on bad credentials again and again.
    config.app()
    telemetry.start(config.sentry_dsn)
    with Database(config.db, create=True) as database, _listening(host, port) as listener:
        application = endpoint(secret, database, Inbox(database))
        settings = uvicorn.Config(application, log_config=None, access_log=False, lifespan="off")
        # uvicorn raises the signal again once it has stopped, and the child is yet to be ended.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: None)
        with _child_worker(dry_run):
            telemetry.note("listening", host=host, port=listener.getsockname()[1], dry_run=dry_run)
            uvicorn.Server(settings).run([listener])
    telemetry.stop()


def run_worker(config: Config, dry_run: bool, is_child: bool) -> None:
    from triage.bot.service import Service
    from triage.server.worker import work

    stop = threading.Event()
    if is_child:
        # Where cores are few, an answer to GitHub comes before a log.
        os.nice(5)
        threading.Thread(target=_die_with_parent, daemon=True).start()
    app = config.app(_show if dry_run else None)
    telemetry.start(config.sentry_dsn)
    if database_url(config.db).get_backend_name() == "sqlite" and not is_child:
        raise InputError(
            "more workers need PostgreSQL; on SQLite, `triage serve` runs the only one"
        )
    with Database(config.db) as database:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stop.set())
        work(Service(config, app, database), stop)
    telemetry.stop()
    # A task that is still downloading would keep the process. It is done again at the next start.
    os._exit(0)


def _show(text: str) -> None:
    print(f"{text}\n", flush=True)


def _die_with_parent() -> None:
    """The parent holds the other end of this pipe, which closes however it dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = (
            os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such host"
        )
        raise InputError(f"cannot listen on {host}:{port}: {cause}") from None
    # Connections inherit this. Without it each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _child_worker(dry_run: bool) -> Iterator[None]:
    # -P keeps a folder named `triage` in the working directory from being imported.
    command = [sys.executable, "-P", "-m", "triage", "worker", "--child", *["--dry-run"] * dry_run]
    stop = threading.Event()

    def keep_running() -> None:
        while not stop.is_set():
            with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
                telemetry.note("worker spawned", pid=child.pid)
                while child.poll() is None and not stop.wait(0.1):
                    pass
                child.terminate()
                try:
                    child.wait(_SECONDS_TO_STOP)
                except subprocess.TimeoutExpired:
                    child.kill()
            if not stop.wait(_SECONDS_BEFORE_RESTART):
                telemetry.report("worker died", ChildProcessError(), status=child.returncode)

    keeper = threading.Thread(target=keep_running)
    keeper.start()
    try:
        yield
    finally:
        stop.set()
        keeper.join()
