"""Merging many keyed results at once.

Merged two at a time, a million keys that are spread over a thousand partitions are each handled at every level of the
tree. A pile lets them wait, and merges them when that will leave far fewer than went in.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

from fitline.sources.base import Batch

WAITING_CELLS, MOST_PARTS = 1 << 23, 64


class Mergeable(Protocol):
    @property
    def cells(self) -> int:
        """About how many numbers it holds by key."""

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self: ...


T = TypeVar("T", bound=Mergeable)


@dataclass(frozen=True, eq=False)
class Pile(Generic[T]):
    parts: tuple[T, ...]

    def __add__(self, other: Pile[T]) -> Pile[T]:
        both = Pile(self.parts + other.parts)
        sizes = [part.cells for part in both.parts]
        can_wait = len(sizes) < MOST_PARTS and sum(sizes) <= max(WAITING_CELLS, 2.5 * max(sizes))
        return both if can_wait else Pile((both.total(),))

    def total(self) -> T:
        first, *others = self.parts
        return first.total(self.parts) if others else first


def piled(function: Callable[[Batch], T], batch: Batch) -> Pile[T]:
    return Pile((function(batch),))
