import resource
import sys
from pathlib import Path

import pytest
import requests

from tests.server.runs import GREEN, ci


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has prlimit")
def test_healthz_fails_for_as_long_as_the_disk_is_full(own_gh, serve, tmp_path):
    repo, server = own_gh.add_repo("acme/models"), serve().settle()
    url = f"http://127.0.0.1:{server.port}"

    def answers(largest_file):
        limits = (largest_file, resource.RLIM_INFINITY)
        resource.prlimit(server._process.pid, resource.RLIMIT_FSIZE, limits)
        health = requests.get(f"{url}/healthz").status_code
        ci(repo, test=GREEN)
        return health, set(own_gh.deliver(f"{url}/webhook"))

    # One more page fits, which is too little for an event.
    nearly_full = Path(tmp_path, "triage.db-inbox-wal").stat().st_size + 5000
    assert answers(nearly_full) == (503, {503})
    assert answers(resource.RLIM_INFINITY) == (200, {202})
    assert server.settle().logged("event dropped") == []
