"""Find, read and edit the quarantine file of the user's checkout."""

import io
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from yaml import safe_dump

from classifiers.yaml_file import MAX_RULE_FILE_BYTES
from triage.analysis.quarantine import QUARANTINE_PATH, Entry, Quarantine, parse_quarantine
from triage.core.failure import InputError
from triage.core.text import decode_text
from triage.local.checkout import checkout_root

_HEADER = "# Failures of these tests do not fail `triage gate`. Edit with `triage quarantine`.\n"


def quarantine_path() -> Path:
    """Return the file's place under the repository's root or, outside git, the current folder."""
    return checkout_root() / QUARANTINE_PATH


def read_quarantine(path: Path) -> Quarantine:
    """Return the file's entries, or none if there is no such file."""
    return parse_quarantine(read_text(path), str(path))


def read_quarantine_at(ref: str) -> Quarantine:
    """Return the entries in a commit of the checkout's repository, or none if it has no file."""
    commit = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if not commit:
        raise InputError(f"git knows no commit {ref}: fetch it first")
    sha, origin = commit.decode().strip(), f"{ref}:{QUARANTINE_PATH}"
    if not _git("ls-tree", "--full-tree", sha, QUARANTINE_PATH):
        return Quarantine()
    content = _git("cat-file", "blob", f"{sha}:{QUARANTINE_PATH}")
    return parse_quarantine(_decode(content, origin), origin)


def save_entries(path: Path, entries: Sequence[Entry]) -> None:
    """Add the entries. Those for a test that has one replace it, and keep its comments."""
    text = read_text(path)
    old = parse_quarantine(text, str(path)).entries
    lines = text.splitlines() or [_HEADER.rstrip()]
    if old:
        yaml, document = _load(lines, path)
        # The library drops the comments above a `---`.
        head = lines[: lines.index("---")] if "---" in lines else []
    else:
        # It also drops those of a file without entries.
        head = [comment for line in lines if (comment := _comment_of(line))]
        yaml, document = _load([], path)[0], {"tests": []}
    positions = {entry.test: position for position, entry in enumerate(old)}
    items = document["tests"]
    for entry in entries:
        fields = _quoted(entry.model_dump(exclude={"failures"}, exclude_none=True))
        if (position := positions.get(entry.test)) is None:
            items.append(fields)
            item, known = fields, set()
        else:
            item, known = items[position], set(old[position].failures)
            item.update(fields)
        for failure in entry.failures:
            if failure not in known:
                parts = failure.model_dump(mode="json", exclude_defaults=True)
                item.setdefault("failures", []).append(_quoted(parts))
    _write(path, head + _dump(yaml, document), text)


def remove_entries(path: Path, test: str) -> bool:
    """Remove the entries with exactly this name, and return whether there were any."""
    text = read_text(path)
    old = parse_quarantine(text, str(path)).entries
    positions = [position for position, entry in enumerate(old) if entry.test == test]
    if not positions:
        return False
    lines = text.splitlines()
    yaml, document = _load(lines, path)
    items = document["tests"]
    if items.fa.flow_style():
        for position in reversed(positions):
            del items[position]
        lines = _dump(yaml, document)
    else:
        # The library keeps the comment above an entry with the entry before it, and would delete
        # the two together. So the lines are removed here.
        starts = [_line_of_dash(lines, items.lc.item(n)[0]) for n in range(len(old))]
        for position in reversed(positions):
            span = slice(starts[position], [*starts, len(lines)][position + 1])
            lines[span] = [line for line in lines[span] if line.lstrip()[:1] in ("#", "")]
    _write(path, lines, text)
    return True


def _line_of_dash(lines: list[str], first_field: int) -> int:
    """Return where an entry starts: its dash may stand on a line above its first field."""
    return next(n for n in range(first_field, -1, -1) if lines[n].lstrip().startswith("-"))


def _comment_of(line: str) -> str:
    """Return the comment on a line that holds no text value, or ""."""
    return "".join(line.partition("#")[1:])


def _quoted(value: Any) -> Any:
    """Quote text such as `yes`. The editor follows YAML 1.2, but the parser follows 1.1."""
    if isinstance(value, dict):
        return {name: _quoted(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_quoted, value))
    needs_quotes = isinstance(value, str) and safe_dump(value).startswith("'")
    return DoubleQuotedScalarString(value) if needs_quotes else value


def _load(lines: list[str], path: Path) -> tuple[YAML, Any]:
    """Return the document with its comments, and a writer that indents as the file does."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10_000
    try:
        document = yaml.load("\n".join([*lines, ""]))
    except YAMLError as error:
        raise InputError(f"{path}: cannot be edited: {error}") from None
    offset = next((line.index("-") for line in lines if line.split()[:1] == ["-"]), 2)
    yaml.indent(mapping=2, sequence=offset + 2, offset=offset)
    yaml.explicit_start = "---" in lines
    return yaml, document


def _dump(yaml: YAML, document: Any) -> list[str]:
    stream = io.StringIO()
    # Entries with one date would otherwise refer to each other with `&id001`.
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(document, stream)
    return stream.getvalue().splitlines()


def read_text(path: Path) -> str:
    """Return the file's text, or "" if there is no such file."""
    try:
        with path.open("rb") as stream:
            return _decode(stream.read(MAX_RULE_FILE_BYTES + 1), str(path))
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _decode(content: bytes, origin: str) -> str:
    if len(content) > MAX_RULE_FILE_BYTES:
        raise InputError(f"{origin}: larger than 1 MB")
    return decode_text(content)


def _write(path: Path, lines: list[str], old_text: str) -> None:
    """Replace the file in one step, with the line endings that it had."""
    text = ("\r\n" if "\r\n" in old_text else "\n").join([*lines, ""])
    parse_quarantine(text, f"{path} was not changed, as it would be invalid")
    target = path.resolve()
    draft = target.with_name(f"{target.name}.new")
    try:
        target.parent.mkdir(exist_ok=True)
        draft.write_bytes(text.encode())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _git(*arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise InputError(f"cannot run git: {error.strerror}") from None
    if done.returncode and done.stderr:
        raise InputError(f"git: {done.stderr.decode(errors='replace')}")
    return done.stdout
