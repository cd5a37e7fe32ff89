"""Where `cost`, `descend` and `grid` all start: the cost function of a dataset."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fitline.arguments import split
from fitline.design.bind import Design, labels_of, product_of
from fitline.doubled import Array
from fitline.errors import FitlineError, UsageError
from fitline.formula.terms import Term
from fitline.inference.estimate import Estimate, Fitted, Method
from fitline.inference.records import profile_of
from fitline.scan.dataset import Dataset
from fitline.solve.cost import CostFunction, cost_function_of
from fitline.solve.solution import Solution
from fitline.spec import Spec
from fitline.summary.record import Summary
from fitline.words import Line, figure


@dataclass(frozen=True, eq=False)
class Problem:
    summary: Summary
    cost: CostFunction
    ones: str | None  # the user's own column of ones, which has become the intercept
    ones_first: bool

    def point(self, given: ArrayLike | None, option: str) -> Array:
        """A user's parameters, checked. With none they are zeros."""
        if given is None:
            return np.zeros(len(self.cost.exact.coef))
        point = self.cost.gram.parameters(split(given), option)
        if self.ones and not self.ones_first and np.ptp(point):
            raise UsageError(
                f"{self.ones} is all ones, so it is the intercept, which comes first in {option}. In the data it does "
                f"not, so the numbers could be meant in either order.\nPut {self.ones} first, or leave it out."
            )
        return point

    def fitted(self, solution: Solution, method: Method) -> Fitted:
        gram = self.cost.gram
        return Fitted(Estimate(gram.encoding, solution, profile_of(self.summary, gram), method), self.summary)


def problem_of(dataset: Dataset, spec: Spec) -> Problem:
    design = dataset.design
    # After `0 +` a column of ones does an intercept's work as it is, unless the slopes are to be treated apart from it.
    may_replace = design.intercept or spec.regularize or spec.standardize

    def solve(summary: Summary) -> Problem:
        ones = _column_of_ones(design, summary) if may_replace else None
        gram = (replace(dataset, design=_as_intercept(design, ones)) if ones else dataset).gram(summary)
        cost = cost_function_of(gram, spec.regularize or 0.0, bool(spec.standardize))
        if not len(cost.shifted_root):
            raise FitlineError("Every feature is 0 in every row, so the cost is flat.\nChoose another formula.")
        return Problem(summary, cost, ones.factors[0].name if ones else None, ones in design.terms[:1])

    return dataset.solved(solve)


def _column_of_ones(design: Design, summary: Summary) -> Term | None:
    is_ones = (summary.low == 1) & (summary.high == 1)
    if not is_ones.any():
        return None
    plain = (term for term in design.terms if len(term.factors) == 1 and not labels_of(term))
    return next((term for term in plain if is_ones[summary.design.places[product_of(term)] - 1]), None)


def _as_intercept(design: Design, ones: Term) -> Design:
    formula = f"{design.formula} - {ones.factors[0].code}{'' if design.intercept else ' + 1'}"
    return replace(design, formula=formula, terms=tuple(term for term in design.terms if term != ones), intercept=True)


def penalty_note(regularize: float, penalty_cost: float, slopes: str = "slopes") -> list[Line]:
    if not regularize:
        return []
    return [Line(f"J includes {figure(penalty_cost, 7)} for the {slopes}, at a penalty of {figure(regularize, 6)}.")]
