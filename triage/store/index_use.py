"""SQL that makes SQLite and PostgreSQL use an index well, where their planners would not."""

from typing import Any, TypeVar

from sqlalchemy import CTE, ColumnElement, String, func, literal_column, select, type_coerce

_T = TypeVar("_T")


def unindexed(column: ColumnElement[_T]) -> ColumnElement[_T]:
    """Return the column's value as an expression, so that no index is chosen for its sake."""
    if isinstance(column.type, String):
        return column.concat(literal_column("''"))
    return type_coerce(column.op("+")(literal_column("0")).self_group(), column.type)


def distinct_values(column: ColumnElement[Any], *conditions: ColumnElement[bool]) -> CTE:
    """Return a table whose column `value` has each distinct value, and then one NULL.

    It jumps through an index from one value to the next, whereas DISTINCT reads every row. The
    index must start with the columns that the conditions fix, followed by `column`.
    """
    lowest = select(func.min(column).label("value")).where(*conditions)
    values = lowest.cte(recursive=True)
    following = lowest.where(column > values.c.value).scalar_subquery()
    return values.union_all(select(following).where(values.c.value.is_not(None)))
