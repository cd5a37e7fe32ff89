"""What each column does to the prediction while the others stay at typical values. It needs no rows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fitline.design.bind import labels_of
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.formula.functions import INVERSES
from fitline.formula.terms import Term, columns_in
from fitline.formula.tree import Call, Name, names_in
from fitline.inference.estimate import Estimate
from fitline.questions.averages import Averages
from fitline.questions.headlines import Headlines
from fitline.questions.predict import predict_batch
from fitline.sources.base import Batch, Labels

Columns = Mapping[str, Array]  # a label is its place among the model's labels for that column


class Effect(NamedTuple):
    predicted: Array
    low: Array  # of the confidence interval; NaN where the model has none
    high: Array


def feature_columns(fit: Estimate) -> list[str]:
    """In the formula's order, with those of any offset last."""
    terms = (*fit.design.terms, Term(fit.design.offsets, ""))
    return list(dict.fromkeys(name for term in terms for name in columns_in(term)))


def spreads(fit: Estimate) -> Array:
    """The standard deviation of each coefficient's column."""
    return np.sqrt(np.concatenate([[0.0] * fit.design.intercept, fit.profile.squares[:-1]]) / fit.profile.weight)


def by_importance(fit: Estimate, averages: Averages) -> list[str]:
    """The columns that move the prediction, in the order of the report's answer."""
    ranked = Headlines(fit, averages).ranked
    names = ([name.text for name in names_in(moved.step.node)] if moved.step else [moved.name] for moved in ranked)
    return list(dict.fromkeys(name for some in names for name in some))


def interacting_label(fit: Estimate, column: str, flags: Collection[str] = ()) -> str | None:
    """A column of labels that changes this one's effect; or failing that, one of `flags` that does."""
    terms = [term for term in fit.design.terms if column in columns_in(term)]
    labels = [name for term in terms for name in labels_of(term)]
    labels += [name for term in terms for name in columns_in(term) if name in flags]
    return next((name for name in labels if name != column), None)


def label_shares(fit: Estimate, column: str) -> Array:
    """Each label's share of the rows. They count as equal if the label is only used in interactions."""
    means = zip(fit.encoding.columns[fit.design.intercept :], fit.profile.means, strict=False)
    known = {c.cell: mean for c, mean in means if len(c.cell) == 1 and c.cell[0][0] == column and not c.product}
    shares = np.array([known.get(((column, label),), np.nan) for label in fit.encoding.levels[column]])
    return np.nan_to_num(shares, nan=(1 - sum(known.values())) / max(np.isnan(shares).sum(), 1))


def typical_numbers(fit: Estimate) -> dict[str, float]:
    """Each column's mean; failing that, the mean of its logarithm or root, undone; failing that, its middle."""
    means, undone = {}, {}
    averages: Averages | None = getattr(fit, "averages", None)  # a bare estimate has none
    for column, mean in zip(fit.encoding.columns[fit.design.intercept :], fit.profile.means, strict=False):
        match [factor.node for factor in column.product] if not column.cell else []:
            case [Name(name)]:
                means[name] = mean
            case [Call(function, Name(name))] if function in INVERSES:
                undone[name] = float(INVERSES[function](mean))
    middles = {name: sum(fit.profile.ranges[name]) / 2 for name in fit.design.features.numbers}
    return middles | undone | dict(averages.centres if averages else {}) | means


def effect_at(fit: Estimate, varied: Columns, interval: bool = True) -> Effect:
    """Predictions for these values, with other numbers at their means and other labels at the commonest."""
    rows, levels = len(next(iter(varied.values()))), fit.encoding.levels
    numbers = {name: np.broadcast_to(value, rows) for name, value in typical_numbers(fit).items()}
    codes = {name: np.full(rows, label_shares(fit, name).argmax()) for name in levels}
    for name, values in varied.items():
        (codes if name in levels else numbers)[name] = values
        if name in levels and name in numbers:  # a column can be used both ways
            with suppress(ValueError):  # a date stays at its mean
                numbers[name] = np.array(levels[name], float)[values]

    def between(start: int, stop: int) -> Array:
        some = {name: values[start:stop] for name, values in numbers.items()}
        labels = {name: Labels(codes[name][start:stop], levels[name]) for name in levels}
        batch = Batch(stop - start, some, labels, "", 0, 0, lambda: np.arange(start, stop), str)
        try:
            found = predict_batch(fit, batch, "confidence" if interval else None, fit.level, False)
        except FitlineError:  # a made-up row can fall where a logarithm or a ratio has no value
            if stop - start == 1:
                return np.full((3, 1), np.nan)
            return np.hstack([between(start, middle := (start + stop) // 2), between(middle, stop)])
        return np.array(found[:3] if interval else [found.predicted, *np.full((2, stop - start), np.nan)])

    return Effect(*between(0, rows))
