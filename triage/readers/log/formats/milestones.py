"""Lines that say that something succeeded, or is being tried again."""

from __future__ import annotations

import re

from triage.readers.log.cursor import Cursor
from triage.readers.log.formats.jvm import MAVEN_PREFIX
from triage.readers.log.matches import Format, Role, on

_TRANSFER = re.compile(r"(?i)connection|download|request|http|Retry\(|fetch")


class Milestones(Format):
    reports_tests = True

    @on(
        r"^Successfully (?:installed|built) \S",
        r"^Installed \d+ packages? in ",
        r"^added \d+ packages?",
        r"^Finished `?\w+`? (?:profile )?\[",
        rf"^{MAVEN_PREFIX}(?:\[INFO\] )?BUILD SUCCESS",
        r"^\*\* BUILD SUCCEEDED",
        r"^INFO: Build completed successfully",
        r"^-- Build files have been written",
        r"^Status: (?:Downloaded newer image|Image is up to date)",
        r"^(?:Login Succeeded|Login successful)",
        r"^Command completed after \d+ attempt",
    )
    def on_success(self, _: re.Match[str], at: Cursor) -> None:
        self.mark(Role.SUCCESS, at)

    @on(
        r"^(?:##\[warning\])?Attempt \d+(?:/\d+| of \d+)? failed",
        r"^(?:[^:]*[,.!] )?(?:[Rr]etrying|[Rr]e-?running)\b",
    )
    def on_retry(self, _: re.Match[str], at: Cursor) -> None:
        if not _TRANSFER.search(at.text):
            self.mark(Role.RETRY, at)
