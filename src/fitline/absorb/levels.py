"""The levels of one absorbed term, and finding the level of a row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitline.doubled import Array
from fitline.formula.terms import Term
from fitline.sources.base import Batch, Column
from fitline.sources.cells.identity import Identities
from fitline.sources.cells.names import whole_numbers
from fitline.summary.index import is_text
from fitline.summary.keyed import Keyed, Keys, sums_by
from fitline.summary.spellings import identified, identities_of, respelled


@dataclass(frozen=True, eq=False)
class Levels:
    name: str
    columns: tuple[Column, ...]
    keys: Keys  # one for each level
    rows: Array
    weights: Array
    spellings: Keys  # every key that the rows had, with the dropped ones and the other ways to write a level
    codes: Array | None = None  # each spelling's level or -1, and a last -1; None if the spellings are the keys

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def of_spellings(self, places: Array) -> Array:
        return places if self.codes is None else self.codes.take(places)

    def of_rows(self, batch: Batch) -> Array:
        """The level of each row of the fitted data, or -1."""
        return self.of_spellings(self.spellings.of_rows(batch, [column.name for column in self.columns]))

    def of_new_rows(self, batch: Batch) -> Array:
        """The same for any rows, which may write a label in another way."""
        places = self.spellings.of_rows(batch, [column.name for column in self.columns])
        codes, lacking = self.of_spellings(places), places < 0
        if lacking.any() and not self._are_all_numbers(batch):
            own, keys, known = respelled(batch, lacking, self._identities)
            codes = np.where(lacking, np.append(np.where(known, self.keys.find(keys), -1), -1)[own], codes)
        return codes

    def _are_all_numbers(self, batch: Batch) -> bool:
        new = (whole_numbers(batch.labels[column.name].names) for column in self.columns)
        return not any(map(is_text, self.keys.columns)) and all(ids is not None for ids in new)

    @cached_property
    def _identities(self) -> list[Identities]:
        return identities_of(self.keys, self.columns)

    def fitted(self, kept: Any, rows: Array, weights: Array) -> tuple[Levels, Array | None]:
        """With only these levels. Gives each old level's new code too, unless all are kept."""
        if isinstance(kept, slice):
            return replace(self, rows=rows, weights=weights), None
        new = np.full(len(self.keys) + 1, -1, np.int32)
        new[kept] = np.arange(len(kept))
        codes = new if self.codes is None else new[self.codes]
        return replace(self, keys=self.keys[kept], rows=rows, weights=weights, codes=codes), new


def absorbed_columns(term: Term) -> list[str]:
    """In the order in which they were written."""
    return [factor.name for factor in term.factors]


def levels_of(term: Term, keyed: Keyed, rows_at: int, described: Callable[[str], Column]) -> tuple[Levels, Array]:
    """The levels and their sums, with the spellings of one label brought together."""
    columns, sums = tuple(map(described, absorbed_columns(term))), keyed.sums
    codes, keys = identified(keyed.keys, columns, sums[:, rows_at])
    if codes is not None:
        sums, codes = sums_by(codes, sums.T, len(keys)), np.append(codes, np.int32(-1))
    return Levels(term.group, columns, keys, sums[:, rows_at], sums[:, 0], keyed.keys, codes), sums
