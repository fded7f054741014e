"""Parse `.github/quarantine.yml`, and decide which failures its entries cover."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from classifiers.verdict import Reason, Verdict
from classifiers.yaml_file import RuleError, load_yaml
from triage.analysis.results import Diagnosis
from triage.core.failure import InputError
from triage.core.names import name_parts
from triage.core.safe_text import safe_line
from triage.fingerprint.match import match
from triage.fingerprint.signature import Signature
from triage.fingerprint.version_1 import current_signature

QUARANTINE_PATH = ".github/quarantine.yml"


def _iso_date(value: Any) -> date:
    """Accept only a year, month and day. Pydantic would take a number for seconds since 1970."""
    try:
        return date.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"{value} is not a date such as 2026-03-01") from None


def _one_line(text: str) -> str:
    if not (line := safe_line(text)):
        raise ValueError("it is empty")
    return line


_Line = Annotated[str, AfterValidator(_one_line)]


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class KnownFailure(_Fields):
    """The parts of a `Signature`, with defaults, so that the file shows only those that are set."""

    error_type: str = ""
    message: str = ""
    subject: str = ""
    frames: tuple[str, ...] = ()
    statements: tuple[str, ...] = ()
    values: str = ""
    assertion_kind: str = ""
    is_assertion: bool = False
    is_stock: bool = False
    in_set_up: bool = False
    version: int

    @classmethod
    def of(cls, signature: Signature) -> "KnownFailure":
        return cls(**{name: getattr(signature, name) for name in cls.model_fields})

    @property
    def error(self) -> str:
        return safe_line(": ".join(filter(None, (self.error_type, self.message))), 200)

    def matches(self, other: Signature) -> bool:
        """Return whether a failure of the same test is this one."""
        return match(Signature(test=other.test, is_generic=False, **dict(self)), other) is not None


class Entry(_Fields):
    """One quarantined test."""

    test: _Line
    reason: _Line
    owner: _Line | None = None
    until: Annotated[date, BeforeValidator(_iso_date)]
    """The last day, in UTC, on which it applies."""
    failures: tuple[KnownFailure, ...] = Field(default=(), min_length=1)
    """The known failures. Without any, it covers every failure of the test."""

    def has_expired(self, today: date) -> bool:
        return today > self.until

    def names(self, test: str) -> bool:
        """Return whether it is about this test. A pytest id stands for all its parameters.

        Whole names are compared: a name's end, such as `test_load`, may be that of many tests.
        """
        spellings = (test, test.partition("[")[0]) if "::" in test else (test,)
        return name_parts(self.test) in map(name_parts, spellings)

    def knows(self, signature: Signature) -> bool:
        """Return whether a failure of its test with this signature is one that it covers."""
        return not self.failures or any(each.matches(signature) for each in self.failures)

    def noted_in(self, verdict: Verdict, code: str) -> Verdict:
        """Return the verdict with a first reason that gives this entry's reason and last day."""
        others = (each for each in verdict.reasons if each.code != "no-excuse")
        return replace(
            verdict, reasons=(Reason.of(code, day=self.until, reason=self.reason), *others)
        )


class Quarantine:
    """The entries of one quarantine file."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = tuple(entries)
        self._by_function: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self._by_function[_function(entry.test)].append(entry)

    def naming(self, test: str) -> list[Entry]:
        return [entry for entry in self.similar_to(test) if entry.names(test)]

    def similar_to(self, test: str) -> list[Entry]:
        """Return the entries for a test function of this name, in any file or class."""
        return self._by_function.get(_function(test), [])

    def covering(self, diagnosis: Diagnosis, today: date) -> Entry | None:
        """Return an entry that is in force for this failure. None ever covers a crash."""
        failure = diagnosis.failure
        if not failure.test or failure.kind != "test":
            return None
        in_force = (each for each in self.naming(failure.test) if not each.has_expired(today))
        return next((each for each in in_force if each.knows(current_signature(diagnosis))), None)

    def beyond(self, other: "Quarantine") -> list[Entry]:
        """Return the entries that cover a test, a failure or a day that `other` does not."""

        def is_within(entry: Entry, old: Entry) -> bool:
            has_same_failures = entry.failures and set(entry.failures) <= set(old.failures)
            return entry.until <= old.until and bool(has_same_failures or not old.failures)

        return [
            entry
            for entry in self.entries
            if not any(is_within(entry, old) for old in other.naming(entry.test))
        ]


@lru_cache(maxsize=64)
def parse_quarantine(text: str, origin: str = QUARANTINE_PATH) -> Quarantine:
    """Return the file's entries, or raise InputError with a message that names the bad one."""
    try:
        given = load_yaml(text, origin)
    except RuleError as error:
        raise InputError(str(error)) from None
    given = {} if given is None else given
    is_mapping = isinstance(given, dict) and given.keys() <= {"tests"}
    if not (is_mapping and isinstance(given.get("tests"), list | None)):
        raise InputError(f"{origin}: expected only `tests:`, with a list of entries under it")
    entries = []
    for number, item in enumerate(given.get("tests") or (), 1):
        try:
            entries.append(Entry.model_validate(item))
        except ValidationError as error:
            problems = "; ".join(map(_describe_error, error.errors()[:3]))
            raise InputError(f"{origin}: entry {number}: {problems}") from None
    return Quarantine(entries)


def _describe_error(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "model_type":
        return "expected the fields `test`, `reason` and `until`"
    if error["type"] == "missing":
        return f"`{name}` is missing"
    if error["type"] == "extra_forbidden":
        return f"there is no field `{name}`"
    if error["type"] == "string_type":
        return f"`{name}` must be text: put quotes around it"
    if name == "failures":
        return "`failures` must list a failure; leave it out to cover any"
    return f"`{name}`: {error['msg'].removeprefix('Value error, ')}"


def _function(test: str) -> str:
    return name_parts(test)[-1].partition("[")[0]
