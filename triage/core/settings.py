"""A repository's `.github/triage.yml`."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator
from pydantic_core import ErrorDetails

from classifiers.rule import rules_from
from classifiers.rulebook import RuleBook
from classifiers.yaml_file import RuleError, load_yaml
from triage.core.context import WATCHED_BY_DEFAULT, Repository
from triage.core.failure import InputError
from triage.core.text import decode_text  # FORWARD

PATH = ".github/triage.yml"
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


def _switch(value: Any) -> Any:
    """`issues: false` is short for `issues: {enabled: false}`."""
    return {"enabled": value} if isinstance(value, bool) else {} if value is None else value


Globs = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Label = Annotated[str, Field(min_length=1, max_length=50)]
Labels = Annotated[tuple[Label, ...], BeforeValidator(_listed), Field(max_length=20)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class IssueSettings(_Section):
    enabled: bool = True
    labels: Labels = ("ci-triage",)
    per_day: int = Field(default=5, ge=0)
    mention_owners: bool = True
    flaky_commits: int = Field(default=2, ge=2)
    infra_runs: int = Field(default=3, ge=2)
    runner_streak: int = Field(default=3, ge=2)
    group_above: int = Field(default=3, ge=1)


class ReportSettings(_Section):
    enabled: bool = True
    day: Annotated[Weekday, BeforeValidator(lambda day: str(day).lower())] = "monday"
    hour: int = Field(default=9, ge=0, le=23)
    timezone: str = "UTC"

    @field_validator("timezone")
    @classmethod
    def _exists(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("expected a time zone such as Europe/Berlin") from None
        return name

    @property
    def weekday(self) -> int:
        return get_args(Weekday).index(self.day)


class ArtifactSettings(_Section):
    enabled: bool = True
    names: Globs = ("*junit*", "*result*", "*report*", "*test*xml*", "inductor*")
    max_megabytes: int = Field(default=200, ge=0, le=4000)


class Settings(_Section):
    comment: bool = True
    check_run: bool = True
    issues: Annotated[IssueSettings, BeforeValidator(_switch)] = IssueSettings()
    report: Annotated[ReportSettings, BeforeValidator(_switch)] = ReportSettings()
    artifacts: Annotated[ArtifactSettings, BeforeValidator(_switch)] = ArtifactSettings()
    rerun: bool = False
    model: bool = False
    watch: Globs = WATCHED_BY_DEFAULT
    watch_manual_runs: bool = False
    ignore_jobs: Globs = ()
    green_logs: Literal["watched", "all", "retries"] = "watched"
    keep_logs_days: int = Field(default=90, ge=1, le=3650)
    rules: Annotated[list[Any], BeforeValidator(_listed)] = []

    @cached_property
    def rule_book(self) -> RuleBook:
        return RuleBook(rules_from(self.rules, PATH) if self.rules else ())

    def watches(self, repo: Repository, branch: str, event: str | None) -> bool:
        """Whether a failure there, outside a pull request, is the maintainers' to hear of."""
        if event == "schedule" or (event == "workflow_dispatch" and self.watch_manual_runs):
            return True
        # Runs that a comment or another run starts carry the default branch's name, not its code.
        return event in (None, "push", "workflow_dispatch") and repo.watches(branch)

    def ignores(self, job: str) -> bool:
        return matches(job, self.ignore_jobs)


def matches(name: str, globs: Iterable[str]) -> bool:
    """Only `*` and `?` are special, since job names hold brackets."""
    return any(fnmatchcase(name.lower(), glob.lower().replace("[", "[[]")) for glob in globs)


decoded = decode_text  # FORWARD


@lru_cache(maxsize=64)
def parse_settings(text: str) -> Settings:
    """Raises InputError, with a message that names the setting and the fault."""
    try:
        given = load_yaml(text, PATH)
        if not isinstance(given, dict | None):
            raise InputError(f"{PATH}: expected settings such as `comment: true`")
        settings = Settings.model_validate(given or {})
        settings.rule_book  # noqa: B018 - A bad rule is a bad file.
    except RuleError as error:
        raise InputError(str(error)) from None
    except ValidationError as error:
        raise InputError(f"{PATH}: {'; '.join(map(_fault, error.errors()[:5]))}") from None
    return settings


def _fault(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        return f"there is no setting `{name}`"
    if error["type"] == "string_type":
        return f"`{name}` must be text: put quotes around it"
    if error["type"] == "model_type":
        return f"`{name}` must be true, false or a group of settings"
    return f"`{name}`: {error['msg'].removeprefix('Value error, ')}"
