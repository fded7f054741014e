import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest
import requests
import uvicorn

from triage.server.dashboard import dashboard_app


class Site:
    def __init__(self, url):
        self.url = url
        self._session = requests.Session()
        self._session.trust_env = False

    def get(self, path, method="GET", **options):
        return self._session.request(method, self.url + path, timeout=30, **options)


@contextmanager
def served(database, password=""):
    """Serve the dashboard on loopback, in a thread."""
    app = dashboard_app(database, password, loopback_only=True)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield Site(f"http://127.0.0.1:{listener.getsockname()[1]}")
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def open_site(past):
    with ExitStack() as stack:
        yield lambda password="": stack.enter_context(served(past, password))
