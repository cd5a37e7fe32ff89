"""How absorbed effects are saved: a few numbers a level, beside its labels."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from fitline.absorb.effects import FixedEffects
from fitline.absorb.levels import Levels
from fitline.absorb.links import Split
from fitline.doubled import Array
from fitline.shapes import (
    ARRAY,
    NUMBER,
    TEXT,
    WHOLE,
    Shape,
    list_of,
    map_of,
    maybe,
    one_of,
    optional,
    record,
    require,
    through,
    tuple_of,
)
from fitline.sources.base import Column
from fitline.summary.index import COMPILED_FROM, Ids, as_text
from fitline.summary.keyed import Keys


def _whole_numbers(saved: Any) -> Array:
    require(type(saved) is list, set(map(type, saved)) <= {int})
    return np.array(saved, np.int64)


def _ids(saved: Any) -> Ids:
    if type(saved) is not list or set(map(type, saved)) != {str}:
        return _whole_numbers(saved)
    labels = np.array(saved, object)
    return labels if len(labels) < COMPILED_FROM else as_text(labels)


def _levels(name: str, columns: tuple[Column, ...], keys: Keys, rows: Array, weights: Array) -> Levels:
    require(len(rows), len(columns) == len(keys.columns), {len(each) for each in keys.columns} == {len(rows)})
    require(weights.shape == rows.shape, (weights > 0).all())
    return Levels(name, columns, keys, rows, weights, keys)


def _effects(**parts: Any) -> FixedEffects:
    effects = FixedEffects(**parts)
    counts = effects.counts
    require(counts, [each.shape for each in effects.values] == [(count,) for count in counts])
    require(effects.term_means is None or (effects.term_means.ndim == 2 and [len(effects.term_means)] == counts))
    for split in effects.splits:
        require((len(split.first_sets), len(split.second_sets)) == (counts[split.first], counts[split.second]))
    return effects


WHOLES = Shape(lambda values: values.astype(np.int64).tolist(), _whole_numbers)
KEYS = through(tuple_of(Shape(lambda ids: ids.tolist(), _ids)), lambda keys: keys.columns, Keys)
COLUMN = record(partial(Column, kind="label"), name=TEXT, spelling=one_of("number", "written", "text", "exact"))
EFFECTS = record(
    _effects,
    levels=list_of(record(_levels, name=TEXT, columns=tuple_of(COLUMN), keys=KEYS, rows=WHOLES, weights=ARRAY)),
    values=list_of(ARRAY),
    splits=list_of(record(Split, first=WHOLE, second=WHOLE, first_sets=WHOLES, second_sets=WHOLES)),
    singletons=WHOLE,
    within_squares=NUMBER,
    explained=map_of(list_of(TEXT)),
    term_means=optional(maybe(ARRAY)),
)
