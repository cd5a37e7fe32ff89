"""Each label's adjusted mean, and every difference between two.

A mean is adjusted as emmeans does it: the other numbers are held at their means, and the other labels count equally.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fitline.design.bind import Product, labels_of, name_matcher
from fitline.design.derived import value_of
from fitline.doubled import Array
from fitline.errors import FitlineError, UsageError
from fitline.formula.tree import quoted
from fitline.inference.estimate import Estimate
from fitline.inference.tukey import tukey_multiplier, tukey_tail
from fitline.questions.averages import Averages
from fitline.questions.combinations import Estimated, are_settled, estimated, why_unsettled
from fitline.questions.effects import BOTH_WAYS, NO_ROWS
from fitline.questions.inputs import one_row

MOST_LABELS = 200


class Mean(NamedTuple):
    label: str
    estimate: float | None
    stderr: float | None
    low: float | None
    high: float | None
    note: str | None  # why there is no estimate


class Pair(NamedTuple):
    """The second label's mean less the first's. The p-value and the interval allow for there being many."""

    first: str
    second: str
    estimate: float | None
    stderr: float | None
    p: float | None
    low: float | None
    high: float | None
    note: str | None


def label_column(fit: Estimate, typed: str) -> str:
    """The column that `--pairs` names."""
    design = fit.design
    typed = next((factor.name for factor in design.label_factors if factor.code == typed), typed)
    absorbed = [name for term in design.absorbed for name in labels_of(term)]
    name = name_matcher([*fit.encoding.levels, *design.features.numbers, *absorbed], "feature")(typed)
    if name not in fit.encoding.levels:
        problem = "is absorbed" if name in absorbed else "is fitted as a number"
        raise UsageError(f"--pairs compares labels, and {name} {problem}.\nMake it a term as C({quoted(name)}).")
    if (count := len(fit.encoding.levels[name])) > MOST_LABELS:
        raise FitlineError(
            f"--pairs takes up to {MOST_LABELS} labels, and {name} has {count:,}.\n"
            "Choose some with --where, or set each against the baseline with --effects."
        )
    return name


def means_of(fit: Estimate, averages: Averages, name: str) -> list[Mean]:
    shares, products = _at_each_label(fit, name), _at_centres(fit, averages.centres)
    weights = _weights(fit, name, shares, products[:-1])
    level = products[-1]
    if fit.design.absorbed:  # the effects are at their average, which is what makes the fit pass through the means
        weights = weights - fit.profile.means[:-1]
        level += fit.profile.means[-1]
    means = []
    for label, row, sum_of in zip(
        fit.encoding.levels[name], estimated(fit, weights, level).rows(), weights, strict=True
    ):
        estimate, stderr, _, low, high = row
        errors = (None, None, None) if fit.design.absorbed else (stderr, low, high)  # that average's own is not kept
        means.append(
            Mean(label, estimate, *errors, None if estimate is not None else _why(fit, averages, name, sum_of))
        )
    return means


def pairs_of(fit: Estimate, averages: Averages, name: str) -> list[Pair]:
    """By first label, then second."""
    labels, shares, products = fit.encoding.levels[name], _at_each_label(fit, name), _at_centres(fit, averages.centres)
    named, parts, notes = [], [], []
    for first, label in enumerate(labels[:-1]):
        weights = _weights(fit, name, shares[first + 1 :] - shares[first], products[:-1])
        parts.append(found := estimated(fit, weights))
        named += [(label, second) for second in labels[first + 1 :]]
        lacking = zip(np.isnan(found.estimate), weights, strict=True)
        notes += [_why(fit, averages, name, sum_of) if lacks else None for lacks, sum_of in lacking]
    if not parts:
        return []
    found = Estimated(*np.hstack(parts))
    compared = len({label for pair, note in zip(named, notes, strict=True) if note is None for label in pair})
    if compared > 2 and fit.df_tests > 0:
        p, tested = found.p.copy(), np.isfinite(found.p)
        p[tested] = tukey_tail(found.estimate[tested] / found.stderr[tested], compared, fit.df_tests)
        reach = found.stderr * tukey_multiplier(fit.level, compared, fit.df_tests)
        found = found._replace(p=p, low=found.estimate - reach, high=found.estimate + reach)
    return [Pair(*pair, *row, note) for pair, row, note in zip(named, found.rows(), notes, strict=True)]  # type: ignore[call-arg, arg-type]


def _at_each_label(fit: Estimate, name: str) -> Array:
    """For each label, the share of the other labels' combinations that each column is about."""
    levels = fit.encoding.levels
    shares = np.zeros((len(levels[name]), len(fit.coef)))
    for place, column in enumerate(fit.encoding.columns):
        cell = dict(column.cell)
        rows = levels[name].index(cell.pop(name)) if name in cell else slice(None)
        shares[rows, place] = 1 / math.prod(len(levels[other]) for other in cell)
    return shares


def _at_centres(fit: Estimate, centres: Mapping[str, float]) -> Array:
    """Each column's product, and then the offsets' sum, with every number at its centre. NaN if that is not known."""
    row = one_row({name: centres.get(name, np.nan) for name in fit.design.features.numbers})

    def value(product: Product) -> float:
        return math.prod(float(value_of(factor.node, row)[0]) for factor in product)

    offsets = sum(value((offset,)) for offset in fit.design.offsets)
    return np.array([*(value(column.product) for column in fit.encoding.columns), offsets])


def _weights(fit: Estimate, name: str, shares: Array, products: Array) -> Array:
    """A product that is not known does no harm where it has no share."""
    if name in fit.design.features.numbers:
        return np.full_like(shares, np.nan)
    with np.errstate(invalid="ignore"):
        return np.where(shares == 0, 0, shares * products)


def _why(fit: Estimate, averages: Averages, name: str, weights: Array) -> str:
    if name in fit.design.features.numbers:
        return BOTH_WAYS
    if np.isfinite(weights).all() and not are_settled(fit, weights[None])[0]:
        return why_unsettled(fit, weights)
    return NO_ROWS if not averages.rows else "the formula has no value where the numbers are at their means"
