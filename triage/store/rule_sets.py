"""Stores the user's rules that a job was classified with. Jobs with the same rules share a row."""

import json
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, select, update

from classifiers.rule import Rule
from triage.core.context import Repository, short_key
from triage.store.database import upsert
from triage.store.schema import jobs, rule_sets


def save(connection: Connection, repo: Repository, rules: tuple[Rule, ...]) -> str:
    """Store the rules unless they are stored, and return their digest. That of none is empty."""
    if not rules:
        return ""
    digest, packed = _packed(rules)
    stored = select(rule_sets.c.digest).filter_by(repo_id=repo.id, digest=digest)
    if connection.scalar(stored) is None:
        row = {"repo_id": repo.id, "digest": digest, "rules": packed}
        connection.execute(upsert(connection, rule_sets).on_conflict_do_nothing(), row)
    return digest


def assign(connection: Connection, repo: Repository, job_id: int, rules: tuple[Rule, ...]) -> None:
    """Remember that a stored job has been classified again, with these rules."""
    digest = save(connection, repo, rules)
    connection.execute(update(jobs).where(jobs.c.id == job_id), {"rule_set": digest})


def of_job(connection: Connection, job_id: int) -> tuple[Rule, ...] | None:
    """Return the job's rules, or None if the release that stored it did not keep them."""
    same = (rule_sets.c.repo_id == jobs.c.repo_id) & (rule_sets.c.digest == jobs.c.rule_set)
    query = select(jobs.c.rule_set, rule_sets.c.rules).outerjoin(rule_sets, same)
    row = connection.execute(query.where(jobs.c.id == job_id)).one()
    return None if row.rule_set is None else tuple(map(_unpacked, row.rules or ()))


@lru_cache(maxsize=16)
def _packed(rules: tuple[Rule, ...]) -> tuple[str, list[dict[str, Any]]]:
    # Examples change no verdict, and are copied from logs, which may hold secrets.
    packed = [asdict(replace(rule, examples=(), counter_examples=())) for rule in rules]
    return short_key(json.dumps(packed)), packed


def _unpacked(fields: dict[str, Any]) -> Rule:
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
    return Rule(**values)
