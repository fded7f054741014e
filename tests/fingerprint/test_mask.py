import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triage.fingerprint.mask import mask


@pytest.mark.parametrize(
    ("message", "masked"),
    [
        ("Tried to allocate 2.00 GiB on GPU 0", "Tried to allocate <size> on GPU <n>"),
        ("<Model object at 0x7f42b16f9ea0>", "<Model object at <address>>"),
        ("no such file: '/tmp/pytest-3/a/config.json'", "no such file: '<path>/config.json'"),
        (r"cannot open C:\Users\ci\tmpx1y", "cannot open <path>"),
        ("503 for https://files.acme.dev/a/b?c=1", "<n> for https://files.acme.dev/<path>"),
        ("read tcp 10.1.0.82:5270", "read tcp <ip>"),
        (
            "shapes [2, 3] and (4,) differ in float16",
            "shapes <shape> and <shape> differ in <dtype>",
        ),
        ("Name:'node_Gather_7' at 2026-01-02T03:04:05Z", "Name:'<node>' at <time>"),
        ("commit 3f72232a is bad", "commit <hash> is bad"),
        ("group-3CDF3EC888C5 and group-DD3CD69E62EB", "group<hash> and group<hash>"),
        ("lease 71E87FC3-34B8-433D-A92C-61DD3CD69E62 DEFACED", "lease <id> DEFACED"),
        ("conv2d has no key 'weights'", "conv2d has no key 'weights'"),
    ],
)
def test_masks(message, masked):
    assert mask(message) == masked


@pytest.mark.slow
@settings(derandomize=True)
@given(st.integers(0, 10**6), st.integers(0, 2**48), st.uuids(), st.datetimes())
def test_what_changes_between_runs_leaves_no_trace(number, address, uuid, time):
    message = f"job {uuid} got {number} at {address:#x}, {time.replace(year=2028).isoformat()}"
    assert mask(message) == "job <id> got <n> at <address>, <time>"


@pytest.mark.slow
@settings(derandomize=True)
@given(st.text())
def test_any_text_gives_one_line(text):
    assert len(mask(text).splitlines()) <= 1


def test_both_spellings_of_an_accent_are_one():
    assert mask("no file caf\u00e9") == mask("no file cafe\u0301")
