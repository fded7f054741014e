"""Logs and runs for the App's tests."""

from datetime import UTC, datetime, timedelta

from tests.support import OOM, github_log, pytest_run, step, traceback

LOAD, SAVE, RACE = (f"tests/test_io.py::test_{name}" for name in ("load", "save", "race"))
SHAPE = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)"
KEY = "KeyError: 'rope_theta'"
LOCK = "TimeoutError: the cache lock was not released"


def log_of_tests(failed=None):
    failed = failed or {}
    passed = [test for test in (LOAD, SAVE, RACE) if test not in failed]
    return github_log(step("pytest -v", pytest_run(failed, passed), int(bool(failed))))


def log_of_error(exception):
    return github_log(step("python run.py", traceback(exception), 1))


GREEN = log_of_tests()
NO_MEMORY = log_of_error(OOM)
NO_DRIVER = log_of_error("RuntimeError: No CUDA GPUs are available")
NO_NETWORK = log_of_error("socket.gaierror: [Errno -3] Temporary failure in name resolution")


def finish(job, log, **options):
    return job.finish("failure" if "##[error]" in log else "success", log=log, **options)


def ci(repo, target=None, runner="GitHub Actions 1", **given):
    """A whole run. Each keyword that is no option of `start_run` is a job and its log."""
    options = {key: given.pop(key) for key in ("workflow", "event", "at", "sha") if key in given}
    if target is None and "sha" not in options and options.get("event") != "schedule":
        repo.commit()
    run = repo.start_run(target, **options)
    for name, log in given.items():
        finish(run.add_job(name, runner=runner), log)
    return run.finish()


def rerun(run, **logs):
    run.rerun()
    for name, log in logs.items():
        finish(run.job(name), log)
    return run.finish()


def flake(repo, **options):
    return rerun(ci(repo, test=log_of_tests({RACE: LOCK}), **options), test=GREEN)


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def comment_on(pull):
    [comment] = [each for each in pull.comments if each.body.endswith("ci-triage comment -->")]
    return comment.body


def first_line(pull):
    return comment_on(pull).partition("\n")[0]


def counts(repo):
    """Return the comments on each pull request, the issues, and each check run's annotations."""
    comments = [len(pull.comments) for pull in repo.pulls]
    return comments, len(repo.issues), [len(check.annotations) for check in repo.check_runs]


def break_main_and_a_pull_request(repo):
    pull = repo.open_pr()
    ci(repo, test=log_of_error(KEY)), ci(repo, pull, test=log_of_tests({LOAD: SHAPE}))
    return pull
