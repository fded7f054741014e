"""Reads the rows of many keys in a few queries, so that a job's size does not set their number."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Executable,
    Row,
    Select,
    bindparam,
    func,
    select,
)

AnyRow = Row[*tuple[Any, ...]]
KEYS: BindParameter[Any] = bindparam("keys", expanding=True)
"""Stands for the keys in a statement."""
# Databases limit the number of a statement's parameters.
_KEYS_IN_QUERY = 500
# For this many keys, a query for each costs less than counting their rows first.
_FEW_KEYS = 8


def batches(keys: Iterable[Any]) -> Iterator[list[Any]]:
    """Yield the distinct keys, in lists that are short enough for `KEYS`."""
    ordered = sorted(set(keys))
    for start in range(0, len(ordered), _KEYS_IN_QUERY):
        yield ordered[start : start + _KEYS_IN_QUERY]


def rows_of_keys(
    connection: Connection, query: Executable, keys: Iterable[Any], **parameters: object
) -> Iterator[AnyRow]:
    """Yield the rows of a query that has `KEYS`, however many keys there are."""
    for batch in batches(keys):
        yield from connection.execute(query, {"keys": batch, **parameters}).all()


class LatestRowsQuery:
    """A query for the latest rows under each key, up to a limit.

    Keys with no more rows than that are read together. Any other key gets a query of its own,
    which stops at the limit. `indexed` must be a condition that one index answers with `key`.
    """

    def __init__(
        self,
        query: Select[Any],
        indexed: ColumnElement[bool],
        key: ColumnElement[str],
        age: ColumnElement[Any],
    ) -> None:
        query = query.add_columns(key.label("row_key")).where(indexed)
        self._counts = select(key, func.count()).where(indexed, key.in_(KEYS)).group_by(key)
        self._of_keys = query.where(key.in_(KEYS)).order_by(key.desc(), age.desc())
        self._of_key = (
            query.where(key == bindparam("key")).order_by(age.desc()).limit(bindparam("limit"))
        )

    def reader(
        self, connection: Connection, limits: Mapping[str, int], **parameters: object
    ) -> Callable[[str], Sequence[AnyRow]]:
        """Return a function from one of the keys in `limits` to its rows, newest first."""
        alone, together = set(limits), defaultdict(list)
        if len(limits) > _FEW_KEYS:
            counts = list(rows_of_keys(connection, self._counts, limits, **parameters))
            alone = {key for key, count in counts if count > limits[key]}
            small = (key for key, _ in counts if key not in alone)
            for row in rows_of_keys(connection, self._of_keys, small, **parameters):
                together[row[-1]].append(row)

        @cache
        def rows_of(key: str) -> Sequence[AnyRow]:
            if key not in alone:
                return together.get(key, ())
            values = {"key": key, "limit": limits[key], **parameters}
            return connection.execute(self._of_key, values).all()

        return rows_of
