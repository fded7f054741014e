"""Start the server and its worker, a child process so that parsing never delays a response."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from triage.bot import telemetry
from triage.core.failure import InputError
from triage.server.config import Config, dashboard_password
from triage.store.database import Database, database_url

_SECONDS_BEFORE_RESTART = 1
_SECONDS_TO_STOP = 12


def serve(config: Config, host: str, port: int, dry_run: bool) -> None:
    # Imported here, as are the worker's modules below: each process needs only its own.
    import uvicorn

    from triage.server.endpoint import endpoint
    from triage.store.inbox import Inbox

    secret = config.secret()
    # Check the credentials now. With bad ones the worker would be restarted for ever.
    config.app()
    telemetry.start(config.sentry_dsn)
    with Database(config.db, create=True) as database, _listen(host, port) as listener:
        application = endpoint(secret, database, Inbox(database))
        # Even on loopback this is open to the world, through whatever brings it the webhooks.
        if password := dashboard_password():
            from triage.server.dashboard import dashboard_app

            application.mount("/dashboard", dashboard_app(database, password, loopback_only=False))
        settings = uvicorn.Config(application, log_config=None, access_log=False, lifespan="off")
        # uvicorn raises the signal again once it has stopped, which would leave the worker running.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: None)
        with _child_worker(dry_run):
            telemetry.info("listening", host=host, port=listener.getsockname()[1], dry_run=dry_run)
            uvicorn.Server(settings).run([listener])
    telemetry.stop()


def serve_dashboard(db: str, host: str, port: int) -> None:
    import uvicorn

    from triage.server.dashboard import dashboard_app
    from triage.server.dashboard.access import is_loopback

    password = dashboard_password()
    if not (password or is_loopback(host)):
        raise InputError(
            f"on {host or 'every address'}, other machines could read your logs: "
            "set TRIAGE_DASHBOARD_PASSWORD, or leave out --host"
        )
    telemetry.start(sentry_dsn="")
    with Database(db) as database, _listen(host, port) as listener:
        application = dashboard_app(database, password, loopback_only=is_loopback(host))
        settings = uvicorn.Config(application, log_config=None, access_log=False, lifespan="off")
        name = f"[{host}]" if ":" in host else host or "localhost"
        print(f"Open http://{name}:{listener.getsockname()[1]}/ (Ctrl+C stops it)", flush=True)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(settings).run([listener])


def run_worker(config: Config, dry_run: bool, is_child: bool) -> None:
    from triage.bot.context import BotContext
    from triage.server.worker import work

    stop = threading.Event()
    if is_child:
        # On a busy machine, responding to webhooks matters more than parsing logs.
        os.nice(5)
        threading.Thread(target=_die_with_parent, daemon=True).start()
    app = config.app(_print_dry_run if dry_run else None)
    telemetry.start(config.sentry_dsn)
    if database_url(config.db).get_backend_name() == "sqlite" and not is_child:
        raise InputError(
            "more workers need PostgreSQL; on SQLite, `triage serve` runs the only one"
        )
    with Database(config.db) as database:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stop.set())
        work(BotContext(app, database, config.sweep_seconds), stop)
    telemetry.stop()
    # A normal exit would wait for any task that is still downloading. The next start resumes it.
    os._exit(0)


def _print_dry_run(text: str) -> None:
    print(f"{text}\n", flush=True)


def _die_with_parent() -> None:
    """Exit when standard input closes. It is a pipe from the parent, so even a kill closes it."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = "there is no such host"
        if error.errno and error.errno > 0:
            cause = os.strerror(error.errno)
        raise InputError(f"cannot listen on {host}:{port}: {cause}") from None
    # Connections inherit this. Without it each response waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _child_worker(dry_run: bool) -> Iterator[None]:
    """Keep a worker process running while the block lasts, and replace it if it dies."""
    # -P keeps a folder named `triage` in the working directory from being imported.
    command = [sys.executable, "-P", "-m", "triage", "worker", "--child"]
    if dry_run:
        command.append("--dry-run")
    stop = threading.Event()

    def keep_running() -> None:
        while not stop.is_set():
            with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
                telemetry.info("worker spawned", pid=child.pid)
                while child.poll() is None and not stop.wait(0.1):
                    pass
                child.terminate()
                try:
                    child.wait(_SECONDS_TO_STOP)
                except subprocess.TimeoutExpired:
                    child.kill()
            if not stop.wait(_SECONDS_BEFORE_RESTART):
                telemetry.report_error("worker died", ChildProcessError(), status=child.returncode)

    supervisor = threading.Thread(target=keep_running)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()
