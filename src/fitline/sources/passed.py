"""The lines of a file that are not its table's, and the record of them that a source keeps while it is read."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple
from weakref import WeakValueDictionary

_LEDGERS: WeakValueDictionary[bytes, Ledger] = WeakValueDictionary()


class Passed(NamedTuple):
    """A stretch of lines that were passed over."""

    side: Literal["above", "between", "below"]  # the names; the names and the values; the table
    first: int
    last: int
    opening: str  # how the first of them starts
    table: int | None = None  # the line at which another table starts among them
    origin: str = ""


class Ledger:
    """Where a long file's table ends is found during a pass, so it is written here.

    The news comes back from a worker inside a pickled `Resume`, where a ledger stands for the one that was sent.
    """

    def __init__(self) -> None:
        self.token = os.urandom(16)
        self.entries: dict[Passed, None] = {}
        _LEDGERS[self.token] = self

    def note(self, origin: str, stretches: Iterable[Passed]) -> None:
        self.entries.update(dict.fromkeys(stretch._replace(origin=origin) for stretch in stretches))

    def __reduce__(self) -> tuple[Any, ...]:
        return _original, (self.token,)


def _original(token: bytes) -> Ledger:
    """In another process there is none, and a stand-in keeps the token for the way back."""
    ledger = _LEDGERS.get(token) or Ledger()
    ledger.token = token
    return ledger
