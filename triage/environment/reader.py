"""Read from a job's log the versions of its drivers, toolchains, and pip, uv or conda packages."""

import re
from collections.abc import Iterable

from triage.core.failure import Failure
from triage.environment.naming import REPORTED, RUNNER_IMAGE, canonical, key_of, module_of, name_of

_NAME = rb"[A-Za-z_][\w.-]{0,80}+"
# A version has a dot or is a short number, so that `PASSWORD==1234abcd` is not taken for one.
_VERSION = rb"\d{1,10}+(?:[.!][\w.+!-]{1,80}+|[a-z]?+(?![\w.+!-]))"
_CONDA_VERSION = rb"\d[\w.+!]{0,80}+"
_TABLE_HEADER = rb"Package ++Version\b|\# Name ++Version\b|  Name ++Version ++Build\b"
# One quick pass finds the lines of these forms. The patterns further down then take them apart.
_FORMS = {
    "installed": rb"Successfully installed [^\n]++",
    "satisfied": rb"Requirement already satisfied: [^\n]++",
    "session": rb"nox > Running session [\w.()=,'-]{1,100}+",
    "workspace": rb"Working directory is '[^\n]++",
    "source": rb"(?:Processing /|Obtaining file:)[^\n]++",
    "table": rb"(?:%s)[^\n]*+(?:\n[-#\xe2][^\n]*+)?+(?:\n(?:  )?+%s ++v?\d[^\n]*+)*+"
    % (_TABLE_HEADER, _NAME),
    "pinned": rb"(?: [+~] )?+%s(?:==\d| @ git\+)[^\n]*+" % _NAME,
    "conda": rb"  (?:\+ %s ++\d|- %s=\d|%s~?+ ++\S++ *+(?:--> |(?=\n|\Z)))[^\n]*+" % ((_NAME,) * 3),
    "exported": rb"%s=%s=\w++(?=\n|\Z)" % (_NAME, _CONDA_VERSION),
}
_LINE = re.compile(
    rb"\n(?:%s)" % b"|".join(b"(?P<%s>%s)" % (name.encode(), form) for name, form in _FORMS.items())
)
_NAME_DASH_VERSION = re.compile(rb"(?<= )([\w.-]{1,80})-(%s)(?= |$)" % _VERSION)
_SATISFIED = re.compile(rb"[^:]++: (%s).*\((%s)\)$" % (_NAME, _VERSION))
_TABLE_ROW = re.compile(rb"\n *+(%s) ++(%s)( ++(?:/|[A-Z]:\\))?" % (_NAME, _VERSION))
_PINNED = re.compile(rb"[ +~]*+(%s)==(%s)(?: \(from ([^\s)]++)\))?+ *+$" % (_NAME, _VERSION))
_COMMIT = re.compile(rb"[ +~]*+(%s).*git\+\S+@([0-9a-f]{7})[0-9a-f]{33}\b" % _NAME)
_CONDA = [
    re.compile(form % {b"name": _NAME, b"version": _CONDA_VERSION})
    for form in (
        rb"  \+ (%(name)s) ++(%(version)s) ++\w++ ++\S",  # mamba's transaction
        rb"  (%(name)s) ++[^\s:]++::\1-(%(version)s)-\w++$",  # conda: a new package
        rb"  (%(name)s) ++\S++ ++--> (%(version)s)-\w++$",  # conda: an update
        rb".* --> [^\s:]++::([\w.-]+)-(%(version)s)-\w++$",  # conda: from another channel
        rb"(?:  - )?(%(name)s)=(%(version)s)=\w++$",  # conda's export
    )
]
# GitHub's runner works in a folder that has the repository's name twice.
_WORKSPACE = re.compile(rb"[/\\]([\w.-]++)[/\\]\1[/\\']")
_MAX_LINE, _MAX_INSTALLED_LINE = 1000, 100_000
_MAX_PACKAGES = 5000

_TOOL_VERSION = rb"(\d[\w.+-]{0,60}+)"
_NVIDIA_SMI = rb"\n\| NVIDIA-SMI [\d.]++ ++Driver Version: "
_NVIDIA_GPU = rb"=\|\n\|   0  ([A-Za-z][\w .()-]{1,40}?) ++O(?:n|ff) ++\|"
_INTEL_DRIVER = rb"\n\|[ \d]++\| Driver Version: ([\w.+-]{1,60}(?<=\d))"
_INTEL_GPU = rb"\n\|[ \d]++\| Device Name: (Intel[\w ()\[\]-]{1,60}?) ++\|"
_HOSTED_IMAGE = rb"\]Runner Image\nImage: ([\w.-]{1,60}+)\nVersion: <version>"
# Each entry has a key, a substring that is quicker to search for than the pattern, and the pattern.
# A key may end in `#tool`, because two tools can report different versions under one name.
_MACHINE_VERSIONS = [
    (key, substring, re.compile(pattern.replace(b"<version>", _TOOL_VERSION)))
    for key, substring, pattern in (
        (RUNNER_IMAGE, b"]Runner Image", _HOSTED_IMAGE),
        ("NVIDIA driver", b"NVIDIA-SMI ", _NVIDIA_SMI + rb"<version>"),
        ("NVIDIA driver#query", b"\nDriver Version  ", rb"\nDriver Version ++: <version>"),
        ("CUDA", b"NVIDIA-SMI ", _NVIDIA_SMI + rb"\S++ ++CUDA Version: <version>"),
        ("GPU#nvidia-smi", b"=|\n|   0  ", _NVIDIA_GPU),
        ("CUDA toolkit", b"\nCuda compilation", rb"\nCuda compilation tools, [^\nV]++V<version>"),
        ("AMD driver", b"System Component", rb"System Component =++\nDriver version: <version>"),
        ("AMD driver#amd-smi", b"amdgpu version: ", rb"amdgpu version: <version>"),
        ("ROCm", b"ROCm version: ", rb"ROCm version: <version>"),
        ("ROCm SMI", b"\nROCM-SMI-LIB ", rb"\nROCM-SMI-LIB version: <version>"),
        ("Intel GPU driver", b"| Driver Version: ", _INTEL_DRIVER),
        ("GPU#xpu-smi", b"| Device Name: ", _INTEL_GPU),
        ("Level Zero", b"Level Zero Version: ", rb"Level Zero Version: <version>"),
        ("Xcode", b"\nBuild version ", rb"\nXcode <version>\nBuild version "),
        ("Xcode#path", b"/Xcode_", rb"/Xcode_(\d[\w.]{0,20})\.app/Contents/Developer/[uT]"),
        ("Python#setup", b"set up CPython", rb"\nSuccessfully set up CPython \(<version>"),
        ("Python#pytest", b" -- Python ", rb"\nplatform \w++ -- Python <version>"),
    )
]
# A pattern may span two chunks, so this many bytes of one are searched again with the next.
_OVERLAP = 300


class EnvironmentReader:
    """Collects versions from a log, chunk by chunk. A later version replaces an earlier one."""

    def __init__(self) -> None:
        self._packages: dict[str, str] = {}
        self._machine: dict[str, str] = {}
        self._project_names: set[str] = set()
        self._nox_session = ""
        self._unfinished_table_header = b""
        self._previous_tail = b""

    def feed(self, lines: bytes) -> None:
        """Read the next cleaned lines of the log, each with its line break in front."""
        self._read_packages(lines)
        text = self._previous_tail + lines
        self._previous_tail = text[-_OVERLAP:]
        for key, substring, pattern in _MACHINE_VERSIONS:
            if substring in text:
                for found in pattern.finditer(text):
                    self._machine[key] = b" ".join(found.groups()).decode()

    def finish(self, failures: Iterable[Failure] = ()) -> dict[str, str]:
        """Return the environment, with versions from the failures' reports that the log lacks."""
        # The project under test is no dependency, and its version changes with each commit.
        own = self._project_names
        versions = {key: each for key, each in self._packages.items() if name_of(key) not in own}
        logged = {module_of(name_of(key)) for key in versions}
        for listing in dict.fromkeys(failure.details.get("versions", "") for failure in failures):
            for name, _, version in (each.partition(" ") for each in listing.split(", ")):
                if version and module_of(canonical(name)) not in logged:
                    versions[key_of(canonical(name), REPORTED)] = version
        return versions | self._machine

    def _read_packages(self, lines: bytes) -> None:
        lines = self._unfinished_table_header + lines
        self._unfinished_table_header = b""
        for found in _LINE.finditer(lines):
            form = found.lastgroup or ""
            if form == "table":
                self._read_table(found[form], may_continue=found.end() == len(lines))
            elif form == "installed":
                for name, version in _NAME_DASH_VERSION.findall(found[form][:_MAX_INSTALLED_LINE]):
                    self._add_package(name, version)
            else:
                self._read_line(form, found[form][:_MAX_LINE].rstrip())

    def _read_table(self, table: bytes, may_continue: bool) -> None:
        header = table.partition(b"\n")[0]
        for name, version, location in _TABLE_ROW.findall(table):
            self._add_package(name, version)
            if location and b"Editable" in header and b" Location" not in header:
                self._add_project_name(name)
        if may_continue:
            self._unfinished_table_header = b"\n" + header[:_MAX_LINE]

    def _read_line(self, form: str, line: bytes) -> None:
        if form == "session":
            self._nox_session = line.rpartition(b" ")[2].decode()
        elif form == "workspace":
            for name in _WORKSPACE.findall(line):
                self._add_project_name(name)
        elif form == "source":
            self._add_project_name(line.partition(b" (")[0].rpartition(b"/")[2])
        elif form == "pinned":
            if commit := _COMMIT.match(line):
                self._add_package(commit[1], commit[2], " commit")
            if pinned := _PINNED.match(line):
                self._add_package(pinned[1], pinned[2])
                origin = pinned[3] or b""
                if origin.startswith(b"file:") and not origin.endswith((b".whl", b".gz", b".zip")):
                    self._add_project_name(pinned[1])
        else:
            patterns = [_SATISFIED] if form == "satisfied" else _CONDA
            if named := next(filter(None, (each.match(line) for each in patterns)), None):
                self._add_package(named[1], named[2])

    def _add_package(self, name: bytes, version: bytes, scope_suffix: str = "") -> None:
        package = canonical(name.decode())
        key = key_of("Python" if package == "python" else package, self._nox_session + scope_suffix)
        if len(self._packages) < _MAX_PACKAGES or key in self._packages:
            self._packages[key] = version.decode()

    def _add_project_name(self, name: bytes) -> None:
        if len(self._project_names) < _MAX_PACKAGES:
            self._project_names.add(canonical(name.decode(errors="replace")))
