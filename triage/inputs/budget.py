"""Keeps count across nested archives, where each layer alone may be within the limits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from triage.core.failure import InputError
from triage.inputs import limits
from triage.inputs.entry import Entry


class TooManyFilesError(InputError):
    """Refuses the whole PATH, wherever in it the count runs over."""

    def __init__(self) -> None:
        super().__init__(f"too many files: the limit is {limits.MAX_MEMBERS:,}")


class SizeBudget:
    def __init__(self) -> None:
        self._members = 0
        self._bytes_left = 0

    def count_member(self) -> None:
        self._members += 1
        if self._members > limits.MAX_MEMBERS:
            raise TooManyFilesError

    def start_archive(self, size: int) -> None:
        """Each outermost archive earns room in proportion to its own size."""
        self._bytes_left = max(size * limits.MAX_RATIO, limits.COMPOUND_RATIO_APPLIES_FROM)

    def metered(self, entry: Entry) -> Entry:
        """Charge for what an entry unpacks to, but not for reading the same part again."""
        paid = 0

        def chunks() -> Iterator[bytes]:
            nonlocal paid
            size = 0
            for chunk in entry.chunks():
                size += len(chunk)
                self._bytes_left -= max(0, size - paid)
                paid = max(paid, size)
                if self._bytes_left < 0:
                    raise InputError(
                        f"archive bomb: its layers expand more than {limits.MAX_RATIO} times"
                    )
                yield chunk

        return replace(entry, chunks=chunks)
