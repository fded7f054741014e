"""`triage demo`: show what triage makes of a bundled sample history."""

import shlex
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from triage.cli.clusters import clusters, show
from triage.cli.output import print_classification

_BROKEN_TEST = "test_dynamic_batch"


@click.command()
@click.option(
    "--out",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    default="triage-demo",
    help="Where to write the sample comment, issues, report and database.",
)
@click.pass_context
def demo(context: click.Context, out: Path) -> None:
    """Record two weeks of sample CI jobs in a database, and show the verdicts."""
    from tempfile import TemporaryDirectory

    from triage.cli.demo_history import record_sample_history, sample_posts
    from triage.store.database import Database

    now = datetime.now(UTC)
    with TemporaryDirectory() as folder:
        db = str(Path(folder) / "demo.db")
        with Database(db, create=True) as database:
            repo, checks = record_sample_history(database, now)
            posts = sample_posts(database, repo, checks, now)
        print("This is sample data: two weeks of CI in a made-up repository.\n")
        print("$ triage clusters")
        context.invoke(clusters, db=db)
        print(f"\nWhat broke main?\n\n$ triage show {_BROKEN_TEST}")
        context.invoke(show, name=_BROKEN_TEST, db=db)
        out.mkdir(parents=True, exist_ok=True)
        # SQLite would take the files beside an earlier database for parts of this one.
        for suffix in ("", "-wal", "-shm"):
            (out / f"demo.db{suffix}").unlink(missing_ok=True)
        kept = Path(shutil.copy(db, out)).absolute()
    print("\nA pull request has just gone red. Is it the author's change?\n")
    print_classification(checks.classification, "text")
    print("\nWhat the GitHub App would post:")
    for file_name, description, text in posts:
        (out / file_name).write_text(text, encoding="utf-8")
        print(f"  {description:18} {(out / file_name).absolute()}")
    # After `make demo`, the command is not on the PATH.
    program = "triage" if shutil.which("triage") else sys.argv[0]
    command = shlex.join([program, "dashboard", "--db", str(kept)])
    print(f"\nTo browse this history:\n  {command}")
