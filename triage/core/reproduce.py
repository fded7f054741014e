"""The command that runs a failed test again, with the seeds that its log showed."""

import shlex
from collections.abc import Mapping, Sequence

from triage.core.failure import Failure

# The seeds that bear on pytest, by their key in a failure's `details`, and how each is set.
PYTEST_SEEDS = {
    "hash_seed": "PYTHONHASHSEED",
    "randomly_seed": "--randomly-seed",
    "random_order_seed": "--random-order-seed",
    "random_order_bucket": "--random-order-bucket",
}


def reproduce_command(failure: Failure) -> str | None:
    """Return a line for a POSIX shell, or None if no command is known for the test's runner."""
    details, test = failure.details, failure.test or ""
    if given := details.get("reproduce"):
        return with_pytest_seeds(given, details)
    if is_pytest_id(test):
        alone = with_pytest_seeds(f"pytest {shlex.quote(test)}", details)
        if "randomly_seed" in details or "random_order_seed" in details:
            # The seed also set the order, which a test that passes alone may depend on.
            return f"{alone} && {with_pytest_seeds('pytest', details)}"
        return alone
    # These seeds only set the order, so no test is selected.
    if seed := details.get("go_shuffle_seed"):
        return f"go test -shuffle={seed} ./..."
    if seed := details.get("gtest_seed"):
        return f"./TEST_PROGRAM --gtest_shuffle --gtest_random_seed={seed}"
    return None


def shown_details(failure: Failure) -> Mapping[str, str]:
    """Return the failure's details, with a `reproduce` command if its log showed a seed."""
    details = failure.details
    if any(name.endswith("_seed") for name in details) and (command := reproduce_command(failure)):
        return {**details, "reproduce": command}
    return details


def diagnose_command(test: str) -> str | None:
    return f"triage diagnose {shlex.quote(test)} --log job.log" if _names_a_test(test) else None


def with_pytest_seeds(command: str, seeds: Mapping[str, str]) -> str:
    settings = seed_settings(seeds)
    variables = [each for each in settings if not each.startswith("--")]
    return " ".join([*variables, command, *settings[len(variables) :]])


def seed_settings(seeds: Mapping[str, str]) -> Sequence[str]:
    """Return words such as `PYTHONHASHSEED=1` and `--randomly-seed=2`, the variable first."""
    known = [name for name in PYTEST_SEEDS if name in seeds]
    return [f"{PYTEST_SEEDS[name]}={shlex.quote(seeds[name])}" for name in known]


def is_pytest_id(test: str) -> bool:
    # pytest would take a name that starts with - for an option, and with @ for a file of options.
    return test.partition("::")[0].endswith(".py") and not test.startswith(("-", "@"))


def _names_a_test(test: str) -> bool:
    """Return False for a file that pytest could not collect."""
    return is_pytest_id(test) and "::" in test
