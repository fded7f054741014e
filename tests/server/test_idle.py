import subprocess
import sys

from tests.server.processes import clean_environment, variables_for

# Runs a worker, and prints its SQL statements, DBOS's included, for each of its own idle turns.
COUNT_STATEMENTS = """
import os
from sqlalchemy import Engine, event
from triage.cli import main
from triage.server import worker

statements, totals, dispatch = [], [], worker._Worker._dispatch
event.listen(Engine, "before_cursor_execute", lambda *each: statements.append(each[2]))

def counting_dispatch(self):
    delay = dispatch(self)
    totals.append(len(statements))
    if delay != worker._IDLE_POLL_SECONDS:
        totals.clear()
    if len(totals) > 16:
        print((totals[-1] - totals[0]) / 16, flush=True)
        os._exit(0)
    return delay

worker._Worker._dispatch = counting_dispatch
main()
"""


def test_an_idle_worker_makes_few_queries(own_gh, tmp_path, migrated_sqlite):
    (db := tmp_path / "triage.db").write_bytes(migrated_sqlite.read_bytes())
    command = [sys.executable, "-c", COUNT_STATEMENTS, "worker", "--child"]
    environment, pipe = clean_environment() | variables_for(own_gh, db), subprocess.PIPE
    # A child worker ends when its standard input closes.
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe) as process:
        assert float(process.stdout.readline()) < 14
