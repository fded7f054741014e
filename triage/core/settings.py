"""Parse a repository's `.github/triage.yml`. docs/configuration.md describes each setting."""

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

SETTINGS_PATH = ".github/triage.yml"
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


def _as_list(value: Any) -> Any:
    """Accept a single string, or nothing, where a list is expected."""
    return [value] if isinstance(value, str) else value or []


def _as_section(value: Any) -> Any:
    """Accept `issues: false` for `issues: {enabled: false}`, and an empty section."""
    if isinstance(value, bool):
        return {"enabled": value}
    return {} if value is None else value


Globs = Annotated[tuple[str, ...], BeforeValidator(_as_list)]
_IssueLabel = Annotated[str, Field(min_length=1, max_length=50)]
_IssueLabels = Annotated[tuple[_IssueLabel, ...], BeforeValidator(_as_list), Field(max_length=20)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class IssueSettings(_Section):
    enabled: bool = True
    labels: _IssueLabels = ("ci-triage",)
    flaky_labels: _IssueLabels = ("flaky",)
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
    def _check_timezone(cls, name: str) -> str:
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
    issues: Annotated[IssueSettings, BeforeValidator(_as_section)] = IssueSettings()
    report: Annotated[ReportSettings, BeforeValidator(_as_section)] = ReportSettings()
    artifacts: Annotated[ArtifactSettings, BeforeValidator(_as_section)] = ArtifactSettings()
    rerun: bool = False
    model: bool = False
    watch: Globs = WATCHED_BY_DEFAULT
    watch_manual_runs: bool = False
    ignore_jobs: Globs = ()
    green_logs: Literal["watched", "all", "retries"] = "watched"
    keep_logs_days: int = Field(default=90, ge=1, le=3650)
    rules: Annotated[list[Any], BeforeValidator(_as_list)] = []

    @cached_property
    def rule_book(self) -> RuleBook:
        return RuleBook(rules_from(self.rules, SETTINGS_PATH) if self.rules else ())

    def watches(self, repo: Repository, branch: str, event: str | None) -> bool:
        """Return whether failures of such a run, outside pull requests, should be reported."""
        if event == "schedule" or (event == "workflow_dispatch" and self.watch_manual_runs):
            return True
        # Runs that a comment or another run starts carry the default branch's name, not its code.
        return event in (None, "push", "workflow_dispatch") and repo.watches(branch)

    def ignores(self, job: str) -> bool:
        return matches_any_glob(job, self.ignore_jobs)


def matches_any_glob(name: str, globs: Iterable[str]) -> bool:
    """Match without regard to case. Only `*` and `?` are special: job names contain brackets."""
    return any(fnmatchcase(name.lower(), glob.lower().replace("[", "[[]")) for glob in globs)


@lru_cache(maxsize=64)
def parse_settings(text: str) -> Settings:
    """Return the settings, or raise InputError with a message that names the bad one."""
    try:
        given = load_yaml(text, SETTINGS_PATH)
        if not isinstance(given, dict | None):
            raise InputError(f"{SETTINGS_PATH}: expected settings such as `comment: true`")
        settings = Settings.model_validate(given or {})
        settings.rule_book  # noqa: B018 - Compile the rules now, to report a bad one.
    except RuleError as error:
        raise InputError(str(error)) from None
    except ValidationError as error:
        problems = "; ".join(map(_describe_error, error.errors()[:5]))
        raise InputError(f"{SETTINGS_PATH}: {problems}") from None
    return settings


def _describe_error(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        return f"there is no setting `{name}`"
    if error["type"] == "string_type":
        return f"`{name}` must be text: put quotes around it"
    if error["type"] == "model_type":
        return f"`{name}` must be true, false or a group of settings"
    return f"`{name}`: {error['msg'].removeprefix('Value error, ')}"
