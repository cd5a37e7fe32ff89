"""Errors that are alike within an absorbed level or a label, so that the rows say less than their number suggests."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fitline.absorb.alike import FEWEST_GROUPS, examined_terms, grouping_of
from fitline.absorb.method import PanelMethod
from fitline.checks.finding import Evidence, Finding
from fitline.checks.sampled import Sampled
from fitline.doubled import Array
from fitline.inference.distributions import chi2_tail
from fitline.inference.rows import scores_of
from fitline.summary.keyed import sums_by
from fitline.words import rough

MISLEADING = 1.2  # times the standard error: a 95% interval then misses one time in ten
ALIKE = 1.1  # times the error that unequal spread alone accounts for
ENOUGH_GROUPS = 20  # with fewer, clustered errors are rough themselves


class Seen(NamedTuple):
    """For each examined term, its clustered variance over the fit's own."""

    name: str
    columns: list[str]
    groups: int
    ratio: Array
    tested: Array  # the same among the rows that were looked at, which is less in a sample
    df: Array
    sampled: bool


def check(evidence: Evidence, rows: Sampled) -> Finding | None:
    fit = evidence.fit
    terms = examined_terms(fit)
    if not terms or not (
        fit.design.absorbed or any(len(each) >= FEWEST_GROUPS for each in fit.encoding.levels.values())
    ):
        return None
    matrix, _, residual, weights, used = scores_of(fit, rows.batch)
    errors = np.where(used & rows.random, residual if weights is None else residual * weights, 0)
    moves = np.nan_to_num(
        np.hstack([matrix.times(fit.local_inverse[terms], chunk) for chunk in matrix.chunks()]) * errors
    )
    share = np.count_nonzero(rows.random) / fit.profile.rows
    variance = fit.stderr[terms] ** 2
    unalike = (moves**2 / rows.counts).sum(axis=1) / share * fit.profile.observations / fit.df_resid / variance

    seen = [*_in_levels(evidence, variance), *_in_labels(evidence, rows, moves, share * variance, unalike, share)]
    level = rows.false_alarms / max(len(seen) * len(terms), 1)
    found = [
        (each.groups >= ENOUGH_GROUPS, each.ratio[j], place, j)
        for place, each in enumerate(seen)
        for j in np.flatnonzero((each.ratio >= MISLEADING**2) & (each.tested >= ALIKE**2 * unalike)).tolist()
        if chi2_tail(each.tested[j] * each.df[j], each.df[j]) < level
    ]
    if not found:
        return None
    is_enough, ratio, place, j = max(found)
    name, columns, groups, *_, sampled = seen[place]
    message = (
        f"The errors are alike within each {name}, so its rows are not separate pieces of evidence. Allowing for that "
        f"makes the standard error of {fit.names[terms[j]]} about {rough(ratio**0.5, 2)} times as large."
    )
    if not is_enough:
        message += f" With only {groups} clusters, even that may be too small."
    # A level of a:b lies within a cluster of a, and the column with more labels is the nearer to it.
    column = max(columns, key=lambda column: len(rows.batch.labels[column].names))
    command = evidence.instead(cluster=column) if column not in fit.design.derived else None
    return rows.finding("grouped-errors", message, command) if sampled else Finding("grouped-errors", message, command)


def _in_levels(evidence: Evidence, variance: Array) -> Iterator[Seen]:
    method = evidence.fit.details(PanelMethod)
    for levels in method.effects.levels if method and method.effects else ():
        if method and (grouping := method.alike.get(levels.name)):
            ratio, columns = grouping.variance / variance, [column.name for column in levels.columns]
            yield Seen(levels.name, columns, len(levels.keys), ratio, ratio, grouping.df, False)


def _in_labels(
    evidence: Evidence, rows: Sampled, moves: Array, variance: Array, unalike: Array, share: float
) -> Iterator[Seen]:
    """A sample has `share` of the rows, but only its square of the pairs of rows, and likeness is in the pairs."""
    for name, tally in evidence.fit.encoding.labels.items():
        if (groups := len(tally.identities.names)) >= FEWEST_GROUPS:
            grouping = grouping_of(sums_by(tally.identities.find(rows.batch, name), moves, groups))
            tested = grouping.variance / variance
            yield Seen(name, [name], groups, unalike + (tested - unalike) / share, tested, grouping.df, True)
