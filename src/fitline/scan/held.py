"""Passes over pieces that are already in memory, on this process's threads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar

from fitline.scan.run import Pool

T = TypeVar("T")


class _Piece(NamedTuple):
    content: Any
    share: float = 0.0

    def read(self) -> Any:
        return self.content


def held_sum(pool: Pool, pieces: Sequence[Any], combine: Callable[[T, T], T], function: Callable[[Any], T]) -> T:
    """The results are merged in the pieces' order, so no schedule can change the answer."""
    started = [pool.start(function, _Piece(piece), len(pieces) == 1) for piece in pieces]
    return reduce(combine, (pool.fetch(pool.wait(each)) for each in started))
