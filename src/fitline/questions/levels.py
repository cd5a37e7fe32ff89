"""A forecast of changes, such as diff(log(y)), added up into a forecast of y itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.design.matrix import design_matrix
from fitline.doubled import Array
from fitline.formula.functions import INVERSES
from fitline.formula.tree import Call, Derived, Name
from fitline.inference.distributions import t_multiplier
from fitline.inference.estimate import Estimate
from fitline.questions.ahead import Periods
from fitline.questions.predict import Interval, Predicted, predict_batch
from fitline.series.lags import steps_of


class Changes(NamedTuple):
    name: str  # the target's
    steps: int
    column: str
    undo: Callable[[Array], Array]  # from what changes to that column


def changes_in(fit: Estimate) -> Changes | None:
    """If the target is the change in one column, or in a transform of it that can be undone."""
    name = fit.design.outcome.name
    match fit.design.supplied.get(name):
        case Call("diff", Derived() | Call(_, Derived())):
            return None
        case Call("diff", Name(column)) as call:
            return Changes(name, steps_of(call), column, np.asarray)
        case Call("diff", Call(function, Name(column))) as call if function in INVERSES:
            return Changes(name, steps_of(call), column, INVERSES[function])
    return None


def levels_of(fit: Estimate, changes: Changes, future: Periods, interval: Interval, level: float) -> Predicted:
    """The errors of the changes add up too, so the interval widens with each period. They are taken as independent."""
    batch, ahead = future.batch, int(future.steps.max())
    each, mean = (predict_batch(fit, batch, kind, level, False) for kind in (interval, "confidence"))
    multiplier = t_multiplier(level, fit.df_tests)

    def added_up(values: Array) -> Array:
        """Within each series, over the periods that are a whole number of the change's steps apart."""
        totals = values.reshape(*values.shape[:-1], -1, ahead).copy()
        for first in range(min(changes.steps, ahead)):
            totals[..., first :: changes.steps] = totals[..., first :: changes.steps].cumsum(axis=-1)
        return totals.reshape(values.shape)

    own, of_mean = (((part.high - part.predicted) / multiplier) ** 2 for part in (each, mean))
    matrix = design_matrix(fit.encoding, batch, fit.solution.origin)
    if fit.has_errors and fit.method.fitted_variances(fit, batch, matrix) is None:
        columns = added_up(matrix.dense(slice(0, batch.rows)))
        of_coefficients = np.einsum("ij,ij->j", columns, fit.local_cov @ columns)
    else:  # as if every period's mean erred the same way, which is the most that they can
        of_coefficients = added_up(np.sqrt(of_mean)) ** 2
    reach = multiplier * np.sqrt((of_coefficients + added_up(own - of_mean)).clip(min=0))
    predicted = _starts(fit, changes, future) + added_up(each.predicted)
    with np.errstate(all="ignore"):
        low, high = changes.undo(predicted - reach), changes.undo(predicted + reach)
        return Predicted(changes.undo(predicted), low, high, each.doubts)


def _starts(fit: Estimate, changes: Changes, future: Periods) -> Array:
    """For each period, the last known value that its changes are added to."""
    timeline = fit.timeline
    assert timeline is not None and timeline.step is not None
    (times, series), values = timeline.past
    ago = np.rint(timeline.step.places(timeline.last[series]) - timeline.step.places(times)).astype(int)
    known, recent = np.full((len(timeline.last), changes.steps), np.nan), ago < changes.steps
    known[series[recent], ago[recent]] = values[changes.name][recent]
    return known[future.places.series, -future.steps % changes.steps]
