"""huggingface_hub raises one vague error for any failed look-up, and only logs the answer."""

from __future__ import annotations

from collections.abc import Callable

from triage.core.failure import Failure

_VAGUE = ("while trying to locate the file", "We couldn't connect to 'https://huggingface.co")
_ANSWER = " thrown while requesting "


def add_hub_answer(failure: Failure, logged: Callable[[], tuple[list[str], int]]) -> None:
    """`logged` gives what was printed with the failure, and the number of its first line."""
    if not any(phrase in line for line in failure.errors for phrase in _VAGUE):
        return
    lines, first_number = logged()
    for index in reversed(range(len(lines))):
        if lines[index].startswith("HTTP Error ") and _ANSWER in lines[index]:
            failure.errors += (lines[index],)
            failure.error_numbers += (first_number + index,)
            return
