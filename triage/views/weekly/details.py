"""What a row of the report shows beside its figures: an error, an issue and owners."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from triage.core.context import Repository
from triage.core.owners import Owners
from triage.store import codec, installed, posted, schema
from triage.views.weekly.report import ExampleError, Issue

_failure, _signature = schema.failures.c, schema.signatures.c
_ONE_FAILURE = (
    select(_failure.facts, _signature.cluster, schema.jobs.c.url)
    .join_from(schema.failures, schema.signatures, _signature.id == _failure.signature_id)
    .join_from(schema.failures, schema.jobs)
    .where(_failure.job_id == bindparam("job"), _failure.position == bindparam("position"))
)


class Details:
    def __init__(self, connection: Connection, repo: Repository, codeowners: str | None) -> None:
        self._connection = connection
        self._links = posted.links(connection, repo)
        text = installed.codeowners(connection, repo) if codeowners is None else codeowners
        self._owners = Owners(text)

    def of(
        self, job_id: int, position: int, other_clusters: Iterable[str | None] = ()
    ) -> tuple[ExampleError, list[str]]:
        """A failure as an example, and its owners. An open issue is preferred to a closed one."""
        place = {"job": int(job_id), "position": int(position)}
        row = self._connection.execute(_ONE_FAILURE, place).one()
        failure = codec.failure_from(row.facts)
        links = [
            self._links[each] for each in (row.cluster, *other_clusters) if each in self._links
        ]
        link = max(links, key=lambda each: each.is_open, default=None)
        issue = Issue(link.number, link.url, link.is_open) if link else None
        line = (codec.headline_from(row.facts) or failure).line
        return ExampleError(line, row.cluster, row.url, issue), self._owners.of(failure)
