"""Checked types for options."""

from __future__ import annotations

import re
from datetime import UTC, datetime

import click


def moment(text: str) -> datetime:
    try:
        parsed = datetime.fromisoformat(text)
        return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is not a time such as 2026-03-01T12:00:00Z") from None


def end_moment(text: str) -> datetime:
    """A bare date means the end of that day."""
    parsed = moment(text)
    return (
        parsed.replace(hour=23, minute=59, second=59, microsecond=999_999)
        if len(text) <= 10
        else parsed
    )


def repository(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,100}/[\w.-]{1,100}", text, re.ASCII):
        raise click.BadParameter(f"{text!r} is not of the form OWNER/NAME")
    return text


def name(text: str) -> str:
    """Text that is stored and shown later, and so is treated as a log's is."""
    from triage.core.safe_text import safe_line

    if not (cleaned := safe_line(text)):
        raise click.BadParameter("it is empty")
    return cleaned


def branch(text: str) -> str:
    """A workflow has the branch at hand as $GITHUB_REF."""
    return name(text.strip().removeprefix("refs/heads/"))


def commit(text: str) -> str:
    return name(text).lower()
