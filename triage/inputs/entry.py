"""A file before anything is known of its content."""

from __future__ import annotations

from dataclasses import dataclass

from triage.inputs.storage import Chunks, Region, Spool, check_size


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    """Below the PATH that the user gave, with forward slashes. Only ever a label."""
    chunks: Chunks
    region: Region | None = None
    """Where it is stored, unless it has yet to be unpacked."""
    size: int = 0
    """As far as it is known without unpacking."""

    @classmethod
    def stored(cls, path: str, region: Region) -> Entry:
        return cls(path, region.chunks, region, region.size)

    def head(self) -> bytes:
        return next(self.chunks(), b"")

    def unpacked(self, spool: Spool) -> Region:
        """Unpack it once, so that damage shows now and later reads are cheap."""
        check_size(self.size)
        return self.region or spool.keep(self.chunks())
