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
from fitline.solve.exact import solve_exact
from fitline.spec import Spec
from fitline.summary.record import Summary


@dataclass(frozen=True, eq=False)
class Absorbed(PanelMethod):
    least_squares = True
    title = "exact least squares"


SAVED = record(Absorbed, effects=EFFECTS)


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    return with_alikeness(dataset, solved_within(dataset, _solve), spec)


def _solve(summary: Summary, within: Within) -> Fitted:
    encoding = summary.encoding
    size = len(encoding.columns)
    profile = within.profile(summary, size)
    solution = solve_exact(within.gram(encoding, profile.rows))
    residual = np.concatenate([[0.0], -solution.coef, [1.0]])
    regression = Regression(within.columns, np.eye(size, size + 2, 1), residual, within.panel.levels, within.effects)
    effects, solution = fixed_effects_of(within, regression, encoding.names, solution)
    return Fitted(Estimate(encoding, solution, profile, Absorbed(effects, regression)), summary)
