"""The order in which jobs arrive does not change the final verdicts."""

import random

import pytest

from tests.past import ERROR, TEST, Past, died, green, red
from triage.store import repositories

OTHER = "tests/test_io.py::test_save"
LOGS = [green(), green([TEST]), red(), red(), red({TEST: f"{ERROR}!"}), red({OTHER: ERROR}, [TEST])]
LOGS += [died(), died(), green(installed="torch-2.1"), red(installed="torch-2.0")]


def some_history(rng):
    jobs, main = [], []
    # A slow pace lets evidence grow too old.
    pace = rng.choice([1, 1, 5])
    for number in range(16):
        facts = {"sha": f"c{number}", "day": number * pace * rng.choice([1, 1, 2]) // 2}
        if main and rng.random() < 0.5:
            pr = rng.randint(1, 3)
            facts |= {"pr": pr, "author": f"author-{pr % 2}", "from_fork": pr == 3}
            facts |= rng.choice([{}, {"base_sha": rng.choice(main)}, {"base_branch": "topic-1"}])
        else:
            main.append(facts["sha"])
        facts["name"] = rng.choice(["tests", "tests", "tests", "nightly"])
        for attempt in range(1, rng.choice([1, 2, 2, 3]) + 1):
            jobs.append(facts | {"attempt": attempt, "log": rng.choice(LOGS)})
    return jobs


def final_verdicts(past, jobs, order, repo, rng):
    ids = {}
    merged_after = rng.choice(order)
    for position in order:
        ids[position] = past.add(repo=repo, **jobs[position])
        if position == merged_after:
            with past.writing() as connection:
                repositories.mark_merged(connection, repositories.lock(connection, repo), 1)
        # Reading refreshes stale verdicts, so that later changes must be noticed anew.
        if rng.random() < 0.7:
            past.job(ids[position])
    return [[each.verdict for each in past.job(ids[n]).failures] for n in range(len(jobs))]


def check_order(past, seed):
    rng = random.Random(seed)
    jobs = some_history(rng)
    order = list(range(len(jobs)))
    expected = final_verdicts(past, jobs, order, "acme/in-order", rng)
    rng.shuffle(order)
    assert final_verdicts(past, jobs, order, "acme/shuffled", rng) == expected
    assert len({(v.outcome, v.basis) for verdicts in expected for v in verdicts}) >= 3


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 7))
def test_any_order_gives_the_same_verdicts(tmp_path, seed):
    with Past(str(tmp_path / "triage.db")) as past:
        check_order(past, seed)


def test_on_postgres_too(postgres):
    with Past(postgres) as past:
        check_order(past, 0)
