"""Load YAML that a user wrote, within size limits and with error messages that name the cause."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

MAX_RULE_FILE_BYTES = 1 << 20
_MAX_DEPTH = 100
_MAX_EXPANDED = 2 * MAX_RULE_FILE_BYTES
# Text that editors and web pages leave in a file, with the advice that PyYAML's messages lack.
_HINTS = (
    ("\n```", "remove the ``` lines"),
    ("\n\t", "indent with spaces, not tabs"),
    ("\u00a0", "the file has no-break spaces, which YAML does not take for spaces"),
)
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class RuleError(Exception):
    """A rule or settings file cannot be used. The message says where and why."""


def load_shipped_yaml(file: Path) -> Any:
    """Return a file of this package. Its tests make the checks that would slow every start."""
    return yaml.load(file.read_bytes(), _LOADER)


def load_yaml(content: str, origin: str) -> Any:
    """Return the loaded YAML. `origin` names the file in the message of a RuleError."""
    if len(content) > MAX_RULE_FILE_BYTES:
        raise RuleError(f"{origin}: larger than {MAX_RULE_FILE_BYTES >> 20} MB")
    try:
        _check_shape(yaml.parse(content, _LOADER), origin)
        return yaml.load(content, _LOADER)
    except yaml.reader.ReaderError as error:
        raise RuleError(f"{origin}: not UTF-8 text ({error.reason})") from None
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = next((f"; {advice}" for sign, advice in _HINTS if sign in f"\n{content}"), "")
        raise RuleError(f"{origin}: not valid YAML{line}: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise RuleError(f"{origin}: not valid YAML: {error}") from None
    except (LookupError, AttributeError):
        # PyYAML raises these for a value such as `!!bool maybe`, which it does not check.
        raise RuleError(f"{origin}: not valid YAML: a value does not fit its !! tag") from None


@dataclass(slots=True)
class _OpenCollection:
    """A list or mapping whose end the parser has not reached yet."""

    anchor: str | None
    size_before: int
    """The expanded size of the document before it."""
    keys: set[str] | None
    """None for a list."""
    items: int = 0


def _check_shape(events: Iterable[yaml.Event], origin: str) -> None:
    """Refuse deep nesting, huge alias expansions and repeated keys, which PyYAML accepts."""
    size = 0
    anchor_sizes: dict[str | None, int] = {}
    stack = [_OpenCollection(None, 0, None)]
    for event in events:
        parent = stack[-1]
        if isinstance(event, yaml.ScalarEvent):
            anchor_sizes[event.anchor] = len(event.value) + 1
            size += len(event.value) + 1
            if parent.keys is not None and parent.items % 2 == 0:
                if event.value in parent.keys:
                    line = event.start_mark.line + 1 if event.start_mark else 0
                    raise RuleError(f"{origin}: `{event.value}` is given again on line {line}")
                parent.keys.add(event.value)
        elif isinstance(event, yaml.AliasEvent):
            size += anchor_sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            stack.append(_OpenCollection(event.anchor, size, set() if is_mapping else None))
            # Until the collection ends, an alias to it would expand without end.
            anchor_sizes[event.anchor] = _MAX_EXPANDED
        elif isinstance(event, yaml.CollectionEndEvent):
            size += 1
            anchor_sizes[parent.anchor] = size - stack.pop().size_before
        if isinstance(event, yaml.NodeEvent):
            parent.items += 1
        if len(stack) > _MAX_DEPTH + 1:
            raise RuleError(f"{origin}: nested more than {_MAX_DEPTH} deep")
        if size >= _MAX_EXPANDED:
            raise RuleError(f"{origin}: its aliases expand to more than {_MAX_EXPANDED >> 20} MB")
