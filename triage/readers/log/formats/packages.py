"""Parse the errors of pip, uv, conda, apt, npm and docker."""

import re
from dataclasses import replace

from triage.readers.log.cursor import LogCursor
from triage.readers.log.formats.base import LogFormat, failure_at, first_nonblank, on
from triage.readers.log.matches import MatchRole
from triage.readers.wording import is_wrapper

_INDEX_TROUBLE = re.compile(r"Could not fetch URL |WARNING: Retrying \(Retry\(total=0,")
_NPM_END = re.compile(rb"\n(?! *+npm (?:ERR!|error))")
_NPM_FIELD = re.compile(r"\s*npm (?:ERR!|error) (?:code|errno|syscall|\d+$)")
_UV_END = re.compile(r"\n(?!   |\n| *+(?:├|╰|│))".encode())


class PackageManagers(LogFormat):
    @on(r"^ERROR: Could not find a version that satisfies the requirement ([\w.-]+)")
    def on_no_version(self, match: re.Match[str], cursor: LogCursor) -> None:
        """Add pip's earlier network error, if any: an unreachable index gives this message too."""
        body = [line for line in cursor.lines_after(1) if "No matching distribution" in line]
        cursor.take(len(body))
        failure = failure_at(cursor, "dependency", body, shown=len(body))
        if "(from versions: none)" in cursor.line:
            page = "/" + re.sub(r"[_.]", "-", match[1]).lower() + "/"
            before = cursor.lines_before(12)
            for distance, line in enumerate(reversed(before), 1):
                if _INDEX_TROUBLE.search(line) and page in line:
                    failure = replace(
                        failure,
                        errors=(line.strip(), *failure.errors),
                        error_numbers=(cursor.number - distance, *failure.error_numbers),
                        excerpt="\n".join([*before[-distance:], failure.excerpt]),
                    )
                    break
        self.add(MatchRole.TOOL, failure, cursor)

    @on(
        r"^ERROR: (?:Cannot install |Could not (?:install packages|open requirements)|Invalid req"
        r"|Package '.*' requires a different Python|THESE PACKAGES DO NOT|\S+ is not a supported)",
        r"^E: (?:Unable to locate package|Package '|Unable to correct|Version '|Failed to fetch)",
    )
    def on_install_error(self, _: re.Match[str], cursor: LogCursor) -> None:
        self.add_error(MatchRole.TOOL, cursor, "dependency")

    @on(r"^× (?:No solution found|Failed to (?:download|fetch|resolve))")
    def on_uv(self, _: re.Match[str], cursor: LogCursor) -> None:
        self.add_error(MatchRole.TOOL, cursor, "dependency", cursor.take_until(_UV_END, 30))

    @on(
        r"^(?:Conda\w+(?:Error|Exception)|PackagesNotFoundError|ResolvePackageNotFound"
        r"|(?:LibMamba)?UnsatisfiableError|UnavailableInvalidChannel):",
        r"^(?:error|critical) +libmamba ",
    )
    def on_conda(self, _: re.Match[str], cursor: LogCursor) -> None:
        body = cursor.take_indented(12)
        failure = failure_at(cursor, "dependency", body)
        if (start := first_nonblank(body)) is not None:
            failure = replace(failure, message=f"{cursor.text} {body[start].strip()}")
        self.add(MatchRole.TOOL, failure, cursor)

    @on(r"^npm (?:ERR!|error) code (E[A-Z\d_]+)")
    def on_npm(self, match: re.Match[str], cursor: LogCursor) -> None:
        if match[1] != "ELIFECYCLE":
            body = cursor.take_until(_NPM_END, 60)
            messages = (n for n, line in enumerate(body, 1) if not _NPM_FIELD.match(line))
            shown = next((n for n in messages if not is_wrapper(body[n - 1].strip())), 0)
            self.add_error(MatchRole.TOOL, cursor, "dependency", body, shown)

    @on(r"^(?:docker: )?Error response from daemon: ")
    def on_docker(self, _: re.Match[str], cursor: LogCursor) -> None:
        # Removing a container that is not there is routine.
        if "No such " in cursor.line or "is not running" in cursor.line:
            return
        body = [line for line in cursor.lines_after(3) if line.startswith("nvidia-container-cli")]
        self.add_error(MatchRole.TOOL, cursor, "other", body).fatal = False
