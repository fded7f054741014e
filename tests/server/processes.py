"""The real `triage serve` or `triage worker`, in a process of its own."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

from triage.store import installed
from triage.store.database import Database

TRIAGE = os.environ.get("TRIAGE_TEST_COMMAND") or str(Path(sys.executable).with_name("triage"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def variables_for(gh, db):
    return {
        "TRIAGE_APP_ID": str(gh.app.id),
        "TRIAGE_PRIVATE_KEY": gh.app.private_key,
        "TRIAGE_WEBHOOK_SECRET": gh.app.webhook_secret,
        "TRIAGE_GITHUB_URL": gh.api_url,
        "TRIAGE_DB": str(db),
    }


def clean_environment():
    """Without whatever would point the product at a real server."""
    ours = re.compile(r"TRIAGE_|SENTRY_|GH_|GITHUB_|DBOS|(?i:.*_proxy$)")
    return {name: value for name, value in os.environ.items() if not ours.match(name)}


class Process:
    def __init__(self, gh, db, folder, *arguments, **variables):
        self.gh, self.db, self.folder = gh, str(db), Path(folder)
        self.arguments = arguments
        self.variables = variables_for(gh, db) | variables
        name = f"{arguments[0]}-{os.urandom(3).hex()}"
        self._out, self._err = self.folder / f"{name}.out", self.folder / f"{name}.err"
        self._process = None

    def start(self):
        with self._out.open("ab") as out, self._err.open("ab") as err:
            self._process = subprocess.Popen(
                [TRIAGE, *self.arguments],
                env=clean_environment() | self.variables,
                cwd=self.folder,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        return self

    def kill(self):
        """`kill -9` of it and its worker."""
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def pids(self):
        """Its process id and its worker's. Linux only."""
        pids = [self._process.pid]
        for file in Path(f"/proc/{self._process.pid}/task").glob("*/children"):
            with suppress(OSError):  # The thread has ended.
                pids += map(int, file.read_text().split())
        return pids

    def signal(self, number):
        self._process.send_signal(number)
        return self._process.wait(30)

    @property
    def output(self):
        return self._out.read_text()

    @property
    def errors(self):
        return self._err.read_text()

    def logged(self, event):
        lines = (line for line in self.errors.split("\n")[:-1] if line.startswith("{"))
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    def wait_for(self, condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert self._process.poll() is None, self.errors
            assert time.monotonic() < deadline, f"Not true after {timeout} s\n{self.errors[-4000:]}"
            time.sleep(0.1)
        return value


class Server(Process):
    def __init__(self, gh, db, folder, *options, **variables):
        self.port = free_port()
        super().__init__(gh, db, folder, "serve", "--port", str(self.port), *options, **variables)
        self.url = f"http://127.0.0.1:{self.port}"
        self.webhook = f"{self.url}/webhook"

    def start(self):
        super().start()
        self.wait_for(lambda: self.get("/healthz"))
        return self

    def get(self, path):
        with (
            suppress(URLError, OSError),
            build_opener(ProxyHandler({})).open(self.url + path, timeout=10) as response,
        ):
            return response.read().decode()

    def metric(self, name):
        lines = (line.rpartition(" ") for line in (self.get("/metrics") or "").splitlines())
        return [float(value) for key, _, value in lines if key.startswith(f"triage_{name}")]

    def deliver(self, deliveries=None):
        assert set(self.gh.deliver(self.webhook, deliveries)) <= {200, 202}

    def settle(self, deliveries=None):
        """Deliver the events, and wait until nothing is due. A retry may still be to come."""
        self.deliver(deliveries)
        self.wait_for(self._is_idle)
        return self

    def _is_idle(self):
        if set(self.metric("queue_size")) != {0} or not self.logged("worker started"):
            return False
        with Database(self.db) as database, database.reading() as connection:
            if not all(repo.has_history for repo in installed.all_repos(connection)):
                return False
        return set(self.metric("queue_size")) == {0}
