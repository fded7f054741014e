"""Injects errors, rate limits, redirects and delays into requests, by method and path glob."""

import math
import threading
import time
from contextlib import suppress

from tests.fake_github.messages import HttpError, Response


class Fault:
    """`act(request, proceed)` answers in the endpoint's place, `times` times (None: always)."""

    def __init__(self, applies, act, times):
        self.applies = applies
        self.act = act
        self.remaining = math.inf if times is None else times
        self.hits = 0

    def clear(self):
        self.remaining = 0


class Hold:
    """Blocks the requests that reach it until the test releases them."""

    def __init__(self):
        self.reached = threading.Event()
        self.released = threading.Event()
        self._arrivals = []

    @property
    def waiting(self):
        return len(self._arrivals)

    def wait_until_reached(self, timeout=30):
        assert self.reached.wait(timeout), "No request reached the hold"

    def release(self):
        self.released.set()

    def block(self):
        self._arrivals.append(threading.get_ident())
        self.reached.set()
        self.released.wait()


def secondary_limit(seconds=None, status=403):
    message = "You have exceeded a secondary rate limit. Please wait a few minutes."
    return HttpError(status, message, {} if seconds is None else {"retry-after": seconds})


def rate_limited(reset, status=403):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": reset}
    return HttpError(status, "API rate limit exceeded for installation.", headers)


class Faults:
    def __init__(self, url_of):
        self._url_of = url_of
        self._faults = []
        self._holds = []
        self._late_writes = []
        self._lock = threading.Lock()

    def fail(self, method, pattern, status=502, *, times=1, after=False):
        """Answer with an error; with `after`, only once the change has been made."""

        def act(request, proceed):
            if after:
                proceed()
            raise HttpError(status, "Server Error")

        return self._add(method, pattern, act, times)

    def write_late(self, method, pattern, *, times=1, seconds=0):
        """Answer 502, and leave the change to a `finish_late_writes` at least `seconds` later."""

        def act(request, proceed):
            self._late_writes.append((time.monotonic() + seconds, proceed))
            raise HttpError(502, "Server Error")

        return self._add(method, pattern, act, times)

    def finish_late_writes(self):
        """Make the late changes that are due, and return how many others are left."""
        for write in list(self._late_writes):
            due, proceed = write
            if due <= time.monotonic():
                self._late_writes.remove(write)
                with suppress(HttpError):
                    proceed()
        return len(self._late_writes)

    def rate_limit(
        self,
        installation,
        method="*",
        pattern="*",
        *,
        secondary=False,
        seconds=1,
        status=403,
        times=1,
    ):
        """Tell one installation to come back in `seconds`. A secondary limit may name no time."""

        def act(request, proceed):
            if secondary:
                raise secondary_limit(seconds, status)
            raise rate_limited(math.ceil(time.time() + seconds), status)

        return self._add(method, pattern, act, times, installation)

    def redirect(self, method, pattern, *, times=1):
        """Answer 307 and change nothing. The request works when it is repeated at Location."""

        def act(request, proceed):
            location = self._url_of(request)
            body = {"message": "Moved Temporarily", "url": location}
            return Response(307, body, {"Location": location})

        return self._add(method, pattern, act, times)

    def hold(self, method, pattern, *, times=1, after=False):
        """Block until released; with `after`, make the change first and block only the answer."""
        hold = Hold()

        def act(request, proceed):
            if not after:
                hold.block()
                return proceed()
            try:
                return proceed()
            finally:
                hold.block()

        self._holds.append(hold)
        self._add(method, pattern, act, times)
        return hold

    def clear(self):
        with self._lock:
            self._faults.clear()
        for hold in self._holds:
            hold.release()

    def apply(self, request, proceed):
        with self._lock:
            due = (each for each in self._faults if each.remaining and each.applies(request))
            if fault := next(due, None):
                fault.remaining -= 1
                fault.hits += 1
        return fault.act(request, proceed) if fault else proceed()

    def _add(self, method, pattern, act, times, installation=None):
        def applies(request):
            return request.matches(method, pattern) and installation in (None, request.installation)

        fault = Fault(applies, act, times)
        with self._lock:
            self._faults.append(fault)
        return fault
