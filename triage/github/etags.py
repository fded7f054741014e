"""Keeps recent responses with their ETags, because a 304 does not count against the rate limit.

A kept response is used only after GitHub has confirmed it. HTTP caching libraries would also use
it unconfirmed for the minute that GitHub's `max-age` allows, and a task would miss its own post.
"""

import threading
import zlib
from collections.abc import Hashable
from dataclasses import dataclass

from cachetools import LRUCache

_MAX_BYTES = 16 << 20
_BYTES_BESIDES_BODY = 1000


@dataclass(frozen=True, slots=True)
class KeptResponse:
    etag: str
    link: str | None
    """The header that leads to the next page."""
    compressed_body: bytes

    @property
    def text(self) -> str:
        return zlib.decompress(self.compressed_body).decode()

    @property
    def size(self) -> int:
        return len(self.compressed_body) + _BYTES_BESIDES_BODY


_responses = LRUCache[Hashable, KeptResponse](_MAX_BYTES, getsizeof=lambda each: each.size)
_lock = threading.Lock()


def find(request: Hashable) -> KeptResponse | None:
    with _lock:
        return _responses.get(request)


def keep(request: Hashable, headers: dict[str, str], text: str) -> None:
    if "etag" not in headers:
        return
    response = KeptResponse(headers["etag"], headers.get("link"), zlib.compress(text.encode(), 1))
    if response.size <= _MAX_BYTES:
        with _lock:
            _responses[request] = response
