"""Least squares with absorbed fixed effects: the fit with a dummy for each level, without making the dummies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fitline.absorb.effects import fixed_effects_of
from fitline.absorb.method import PanelMethod, with_alikeness
from fitline.absorb.passes import solved_within
from fitline.absorb.regression import Regression
from fitline.absorb.saved import EFFECTS
from fitline.absorb.within import Within
from fitline.inference.estimate import Estimate, Fitted
from fitline.scan.dataset import Dataset
from fitline.shapes import record
from fitline.solve.eliminate import PERFECT, Imprecise
from fitline.solve.exact import BOUND, solve_exact
from fitline.solve.solution import Solution
from fitline.spec import Spec
from fitline.summary.gram import Gram
from fitline.summary.record import Summary


@dataclass(frozen=True, eq=False)
class Absorbed(PanelMethod):
    least_squares = True
    title = "exact least squares"


SAVED = record(Absorbed, effects=EFFECTS)


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    return with_alikeness(dataset, solved_within(dataset, _solve), spec)


def _without_terms(gram: Gram) -> Solution:
    """For `y ~ 1 | firm`, where all that is to be found is what the levels leave of the target."""
    squares, uncertainty, nothing = float(gram.system.hi[0, 0]), gram.uncertainty[0], np.empty(0)
    if not gram.extended and uncertainty**2 > BOUND * squares:
        raise Imprecise
    is_perfect = squares <= max(uncertainty, PERFECT * gram.sizes[0]) ** 2
    return Solution(nothing, 0.0 if is_perfect else squares, "exact", nothing, nothing, np.empty((0, 0)))


def _solve(summary: Summary, within: Within) -> Fitted:
    encoding = summary.encoding
    size = len(encoding.columns)
    profile = within.profile(summary, size)
    gram = within.gram(encoding, profile.rows)
    solution = solve_exact(gram) if size else _without_terms(gram)
    residual = np.concatenate([[0.0], -solution.coef, [1.0]])
    regression = Regression(within.columns, np.eye(size, size + 2, 1), residual, within.panel.levels, within.effects)
    effects, solution = fixed_effects_of(within, regression, encoding.names, solution)
    return Fitted(Estimate(encoding, solution, profile, Absorbed(effects, regression)), summary)
