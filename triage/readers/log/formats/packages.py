"""pip, uv, conda, apt, npm and docker."""

from __future__ import annotations

import re

from triage.readers.log.cursor import Cursor
from triage.readers.log.matches import Format, Role, failure_at, first_text, on
from triage.readers.wording import is_wrapper

_INDEX_TROUBLE = re.compile(r"Could not fetch URL |WARNING: Retrying \(Retry\(total=0,")
_NPM_END = re.compile(rb"\n(?! *+npm (?:ERR!|error))")
_NPM_FIELD = re.compile(r"\s*npm (?:ERR!|error) (?:code|errno|syscall|\d+$)")
_UV_END = re.compile(r"\n(?!   |\n| *+(?:├|╰|│))".encode())


class PackageManagers(Format):
    @on(r"^ERROR: Could not find a version that satisfies the requirement ([\w.-]+)")
    def on_no_version(self, match: re.Match[str], at: Cursor) -> None:
        """pip says the same when it could not reach the index, and then lists no versions."""
        body = [line for line in at.ahead(1) if "No matching distribution" in line]
        at.take(len(body))
        failure = failure_at(at, "dependency", body, shown=len(body))
        if "(from versions: none)" in at.line:
            page = "/" + re.sub(r"[_.]", "-", match[1]).lower() + "/"
            before = at.behind(12)
            for distance, line in enumerate(reversed(before), 1):
                if _INDEX_TROUBLE.search(line) and page in line:
                    failure.errors = (line.strip(), *failure.errors)
                    failure.error_numbers = (at.number - distance, *failure.error_numbers)
                    failure.excerpt = "\n".join([*before[-distance:], failure.excerpt])
                    break
        self.add(Role.TOOL, failure, at)

    @on(
        r"^ERROR: (?:Cannot install |Could not (?:install packages|open requirements)|Invalid req"
        r"|Package '.*' requires a different Python|THESE PACKAGES DO NOT|\S+ is not a supported)",
        r"^E: (?:Unable to locate package|Package '|Unable to correct|Version '|Failed to fetch)",
    )
    def on_install_error(self, _: re.Match[str], at: Cursor) -> None:
        self.add(Role.TOOL, failure_at(at, "dependency"), at)

    @on(r"^× (?:No solution found|Failed to (?:download|fetch|resolve))")
    def on_uv(self, _: re.Match[str], at: Cursor) -> None:
        self.add(Role.TOOL, failure_at(at, "dependency", at.take_until(_UV_END, 30)), at)

    @on(
        r"^(?:Conda\w+(?:Error|Exception)|PackagesNotFoundError|ResolvePackageNotFound"
        r"|(?:LibMamba)?UnsatisfiableError|UnavailableInvalidChannel):",
        r"^(?:error|critical) +libmamba ",
    )
    def on_conda(self, _: re.Match[str], at: Cursor) -> None:
        body = at.take_indented(12)
        failure = failure_at(at, "dependency", body)
        if (start := first_text(body)) is not None:
            failure.message = f"{at.text} {body[start].strip()}"
        self.add(Role.TOOL, failure, at)

    @on(r"^npm (?:ERR!|error) code (E[A-Z\d_]+)")
    def on_npm(self, match: re.Match[str], at: Cursor) -> None:
        if match[1] != "ELIFECYCLE":
            body = at.take_until(_NPM_END, 60)
            said = (
                n
                for n, line in enumerate(body, 1)
                if not (_NPM_FIELD.match(line) or is_wrapper(line.strip()))
            )
            self.add(Role.TOOL, failure_at(at, "dependency", body, next(said, 0)), at)

    @on(r"^(?:docker: )?Error response from daemon: ")
    def on_docker(self, _: re.Match[str], at: Cursor) -> bool:
        # Removing a container that is not there is routine.
        if "No such " in at.line or "is not running" in at.line:
            return True
        body = [line for line in at.ahead(3) if line.startswith("nvidia-container-cli")]
        self.add(Role.TOOL, failure_at(at, "other", body), at).fatal = False
        return True
