"""One page of a long list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Page(Generic[_T]):
    """The field names are JSON keys."""

    items: list[_T]
    offset: int
    limit: int
    has_more: bool
    total: int | None = None
    """The length of the whole list, where that is cheap to know."""


@dataclass(frozen=True, slots=True)
class Paging:
    """Which page is wanted."""

    limit: int = 20
    offset: int = 0

    @property
    def end(self) -> int:
        return self.offset + self.limit

    def slice(self, whole: Sequence[_T]) -> list[_T]:
        return list(whole[self.offset : self.end])

    def page(self, items: list[_T], total: int) -> Page[_T]:
        return Page(items, self.offset, self.limit, self.end < total, total)

    def page_of(self, whole: Sequence[_T]) -> Page[_T]:
        return self.page(self.slice(whole), len(whole))


FIRST_PAGE = Paging()
