"""Keys are summed as the rows spell them. Once all are known, the spellings of one label become one key."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fitline.doubled import Array
from fitline.sources.base import Batch, Column, Labels
from fitline.sources.cells.identity import Identities, identify
from fitline.sources.cells.names import Names
from fitline.summary.index import Ids, is_text, taken
from fitline.summary.keyed import Keys, ids_of, keys_in, keys_of


def identified(keys: Keys, columns: Sequence[Column], rows: Array) -> tuple[Array | None, Keys]:
    """Each key's code among the keys by label, and those keys. No codes if they are the same keys."""
    labels = list(keys.columns)
    for place, (ids, column) in enumerate(zip(keys.columns, columns, strict=True)):
        if is_text(ids):
            codes, found = _identities(ids, column, rows, distinct=len(columns) == 1)
            if found.names is not found.spellings:
                labels[place] = taken(ids_of(found.names), found.codes[codes])
    if all(new is old for new, old in zip(labels, keys.columns, strict=True)):
        return None, keys
    return keys_of(labels)


def identities_of(keys: Keys, columns: Sequence[Column]) -> list[Identities]:
    rows = np.ones(len(keys))
    return [
        _identities(ids, column, rows, len(columns) == 1)[1] for ids, column in zip(keys.columns, columns, strict=True)
    ]


def respelled(batch: Batch, rows: Array, identities: Sequence[Identities]) -> tuple[Array, Keys, Array]:
    """For some rows of a batch: their codes, their keys as those are spelled here, and which keys are known at all."""
    names = [each.column.name for each in identities]
    codes, keys = keys_in(batch, names, rows)
    labels, known = [], np.ones(len(keys), bool)
    for each, name, ids in zip(identities, names, keys.columns, strict=True):
        own, spellings = keys_of([ids])
        places = each.find(batch._replace(labels={name: Labels(own, names_of(spellings.columns[0]))}), name)
        labels.append(taken(ids_of(each.names), places.clip(min=0)))
        known &= places >= 0
    return codes, Keys(tuple(labels)), known


def _identities(ids: Ids, column: Column, rows: Array, distinct: bool) -> tuple[Array, Identities]:
    codes = np.arange(len(ids))
    if not distinct:
        codes, spellings = keys_of([ids])
        ids, rows = spellings.columns[0], np.bincount(codes, rows)
    return codes, identify(column, names_of(ids), rows)


def names_of(ids: Ids) -> Sequence[str]:
    if not is_text(ids):
        return Names(ids)
    return ids.tolist() if isinstance(ids, np.ndarray) else Names(ids.cast("string"))
