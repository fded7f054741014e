"""A parsed failure cannot be changed, so its fingerprint stays the same."""

from dataclasses import FrozenInstanceError

import pytest

from tests.support import OOM, failed_step


def test_a_parsed_failure_is_frozen():
    failure = failed_step(OOM).worst.failure
    with pytest.raises(FrozenInstanceError):
        failure.line = "another line"
