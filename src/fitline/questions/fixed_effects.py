"""The effects of an absorbed term's levels, as a table."""

from __future__ import annotations

import numpy as np

from fitline.absorb.effects import FixedEffects
from fitline.design.bind import name_matcher
from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.inference.estimate import Estimate
from fitline.sources.cells.identity import in_order
from fitline.summary.index import COMPILED_FROM, is_text
from fitline.words import listing


def level_table(fit: Estimate, name: str | None) -> dict[str, Array]:
    """Its label columns, `effect` and `rows`; and `set`, if effects can be compared only within connected sets."""
    effects = fit.details(FixedEffects)
    if effects is None:
        raise UsageError('This model has no absorbed effects. They follow a bar, as in "y ~ x | firm + year".')
    names = [levels.name for levels in effects.levels]
    if name is None and len(names) > 1:
        raise UsageError(f'The model absorbs {listing(names)}. Say which, as in fixed_effects("{names[0]}").')
    place = 0 if name is None else names.index(name_matcher(names, "absorbed term")(name))
    levels = effects.levels[place]
    labels = [np.array(ids.tolist(), object) if is_text(ids) else ids for ids in levels.keys.columns]
    order = levels.keys.order()
    if len(labels) == 1 and labels[0].dtype == object and len(order) < COMPILED_FROM:  # months are in their own order
        places = {label: code for code, label in enumerate(labels[0].tolist())}
        order = np.array([places[label] for label in in_order(levels.columns[0], places)])
    figures = {"effect": effects.values[place], "rows": levels.rows.astype(np.int64)}
    if splits := [split for split in effects.splits if place in split[:2]]:
        split = max(splits, key=lambda each: each.sets)
        # Sets are numbered by their first labels, so that the order of the rows cannot change the numbers.
        firsts = np.unique(split.second_sets[effects.levels[split.second].keys.order()], return_index=True)[1]
        figures["set"] = 1 + firsts.argsort().argsort()[split.first_sets if place == split.first else split.second_sets]
    table = {column.name: ids for column, ids in zip(levels.columns, labels, strict=True)}
    table |= {key + "_" * (key in table): values for key, values in figures.items()}
    return {key: values[order] for key, values in table.items()}
