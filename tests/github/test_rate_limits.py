"""Reading GitHub's rate limits, and spending little of them."""

from datetime import UTC, datetime, timedelta

import pytest

from triage.github.activity import comments_on
from triage.github.api import GitHubError, RateLimitError


def refusal(client):
    with pytest.raises(RateLimitError) as caught:
        client.default_branch()
    return caught.value


def seconds_until(time):
    return round((time - datetime.now(UTC)).total_seconds())


def test_headers_may_hold_fractions(gh, repo, client):
    budget = repo.installation.budget
    budget.has_fractions = True
    assert client.default_branch() == "main"
    assert client.api.rate_limit.remaining == budget.limit - budget.used
    gh.faults.rate_limit(repo.installation, secondary=True, seconds=299.9)
    assert seconds_until(refusal(client).until) == pytest.approx(300, abs=5)


@pytest.mark.parametrize("seconds", [None, "soon", "nan", "1e99", -5])
def test_a_secondary_limit_without_a_usable_time_lasts_a_minute(gh, repo, client, seconds):
    gh.faults.rate_limit(repo.installation, secondary=True, seconds=seconds)
    assert seconds_until(refusal(client).until) == pytest.approx(60, abs=5)


def test_each_secondary_limit_in_a_row_doubles_the_pause_up_to_an_hour(gh, repo, client):
    gh.faults.rate_limit(repo.installation, secondary=True, seconds=None)
    asked = refusal(client).pause
    pauses = [asked]
    for _ in range(7):
        pauses.append(asked.after(pauses[-1], now=pauses[-1].until))
    assert [each.seconds / 60 for each in pauses] == [1, 2, 4, 8, 16, 32, 60, 60]
    last = pauses[2]
    # Another thread's request was already on its way.
    assert asked.after(last, now=last.until - timedelta(minutes=3)) == last
    assert asked.after(last, now=last.until + timedelta(minutes=5)).seconds == 60


def test_an_unchanged_answer_is_free_and_a_changed_one_is_seen(gh, repo, client):
    repo.add_file("CODEOWNERS", "* @old")
    assert client.file("CODEOWNERS") == b"* @old"
    used = repo.installation.budget.used
    assert client.file("CODEOWNERS") == b"* @old"
    assert repo.installation.budget.used == used
    repo.add_file("CODEOWNERS", "* @new")
    assert client.file("CODEOWNERS") == b"* @new"
    assert [each.status for each in gh.requests] == [200, 304, 200]


def test_polling_for_runs_is_free_although_the_period_moves(gh, repo, client):
    start = datetime(2026, 1, 5, 10, tzinfo=UTC)
    _, inside, _ = (repo.start_run(at=start + timedelta(minutes=n)) for n in (1, 30, 119))
    for minutes in (5, 15):
        since = start + timedelta(minutes=minutes)
        listed = client.runs_between(since, since + timedelta(hours=1))
        assert [run.id for run in listed] == [inside.id]
    assert [each.status for each in gh.requests] == [200, 304]


def test_an_item_after_an_unchanged_full_page_is_found(gh, repo, client):
    pull = repo.open_pr()
    for _ in range(100):
        pull.comment("reviewer", "Why?")
    assert len(list(comments_on(client, pull.number))) == 100
    added = pull.comment("author", "Because.")
    for _ in range(2):
        assert list(comments_on(client, pull.number))[-1].id == added.id
    assert [each.status for each in gh.requests[-2:]] == [304, 304]


def test_a_stored_answer_does_not_hide_an_error(gh, client):
    client.default_branch()
    gh.faults.fail("GET", "*/models")
    with pytest.raises(GitHubError, match="502"):
        client.default_branch()
