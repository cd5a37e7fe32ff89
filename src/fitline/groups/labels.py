"""Which groups there are, in order, and which of them each row is in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.sources.base import Batch, Column, LeftOut
from fitline.sources.cells.identity import Identities, identify, in_order
from fitline.sources.cells.names import Names, names_at, whole_numbers
from fitline.summary.keyed import Keys, ids_of, keys_of
from fitline.summary.spellings import names_of

MOST_ORDERED_BY_NAME = 2000  # past this, labels are no calendar's, and are sorted without a Python object each


@dataclass(frozen=True, eq=False)
class GroupLabels:
    columns: tuple[Column, ...]
    labels: tuple[Sequence[str], ...]  # each column's, in order
    places: Array  # columns by groups: where each group's labels are among those

    def __len__(self) -> int:
        return self.places.shape[1]

    def __getitem__(self, groups: Any) -> GroupLabels:
        return GroupLabels(self.columns, self.labels, self.places[:, groups])

    @property
    def by(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def as_columns(self, groups: Any = slice(None)) -> dict[str, list[str]]:
        pairs = zip(self.labels, self.places, strict=True)
        return dict(zip(self.by, (names_at(labels, places[groups]) for labels, places in pairs), strict=True))

    def of_groups(self, groups: Any = slice(None)) -> list[tuple[str, ...]]:
        return list(zip(*self.as_columns(groups).values(), strict=True))

    def named(self, groups: Any = slice(None)) -> list[str]:
        return [" / ".join(labels) for labels in self.of_groups(groups)]

    def of_rows(self, batch: Batch) -> Array:
        """Each row's group, or -1 for a gap or a group that is not here."""
        places = [identities.find(batch, name) for identities, name in zip(self._identities, self.by, strict=True)]
        return self._keys.find(Keys(tuple(each.astype(np.int64) for each in places)))

    def keys_in(self, batch: Batch) -> tuple[Array, Keys]:
        """As `keyed.keys_in`, with the groups' own numbers for keys."""
        groups = self.of_rows(batch)
        found, keys = keys_of([groups[groups >= 0].astype(np.int64)])
        codes = np.full(batch.rows, -1, np.int32)
        codes[groups >= 0] = found
        return codes, keys

    @cached_property
    def _identities(self) -> list[Identities]:
        pairs = zip(self.columns, self.labels, strict=True)
        return [identify(column, labels, np.ones(len(labels))) for column, labels in pairs]

    @cached_property
    def _keys(self) -> Keys:
        return Keys(tuple(self.places.astype(np.int64)))


class Homeless(NamedTuple):
    """The rows of a pass that are in no group: left out by a condition, or with a gap where the group should be."""

    left_out: LeftOut
    gaps: Counter[str]
    rows: int

    def merged(self, other: Homeless) -> Homeless:
        return Homeless(self.left_out + other.left_out, self.gaps + other.gaps, self.rows + other.rows)


def homeless_in(batch: Batch, by: Sequence[str]) -> Homeless:
    gaps = {name: batch.labels[name].codes < 0 for name in by}
    counts = Counter({name: int(np.count_nonzero(rows)) for name, rows in gaps.items()}) + Counter(batch.left_out.gaps)
    rows = int(np.count_nonzero(np.logical_or.reduce(list(gaps.values()))))
    return Homeless(batch.left_out, counts, rows + batch.left_out.unknown)


def settled(columns: Sequence[Column], keys: Keys, rows: Array) -> tuple[GroupLabels, Array, dict[str, dict[str, str]]]:
    """The groups of these keys as they were spelled; each key's group; and by column, the spellings that gave way."""
    labels, places, variants = [], [], {}
    for column, ids in zip(columns, keys.columns, strict=True):
        spelling, spellings = keys_of([ids]) if len(columns) > 1 else (np.arange(len(keys)), keys)
        names = names_of(spellings.columns[0])
        if whole_numbers(names) is None and len(names) <= MOST_ORDERED_BY_NAME:
            names = list(names)
        found = identify(column, names, np.bincount(spelling, rows))
        order = _order(column, found.names)
        labels.append(found.names.take(order) if isinstance(found.names, Names) else names_at(found.names, order))
        places.append(np.argsort(order)[found.codes[spelling]])
        if found.variants:
            variants[column.name] = dict(found.variants)
    if len(places) == 1:
        return GroupLabels(tuple(columns), tuple(labels), np.arange(len(labels[0]))[None]), places[0], variants
    distinct, group = np.unique(places, axis=1, return_inverse=True)
    return GroupLabels(tuple(columns), tuple(labels), distinct), group.ravel(), variants


def _order(column: Column, names: Sequence[str]) -> Array:
    if not column.order and (len(names) > MOST_ORDERED_BY_NAME or whole_numbers(names) is not None):
        return Keys((ids_of(names),)).order()
    place = {name: place for place, name in enumerate(names)}
    return np.array([place[name] for name in in_order(column, place)], np.intp)
