"""The exact least-squares fit, solved from the summary."""

from __future__ import annotations

from dataclasses import dataclass, replace

from fitline.inference.crossval import check_folds, cross_validate, dealt_folds, leave_one_out
from fitline.inference.estimate import Estimate, Fitted, Method
from fitline.inference.records import profile_of
from fitline.scan.dataset import Dataset
from fitline.shapes import record
from fitline.solve.exact import solve_exact
from fitline.spec import Spec
from fitline.summary.gram import Gram
from fitline.summary.record import Summary


@dataclass(frozen=True, eq=False)
class LeastSquares(Method):
    least_squares = True
    title = "exact least squares"


SAVED = record(LeastSquares)


def exact_estimate(summary: Summary, gram: Gram) -> Estimate:
    return Estimate(gram.encoding, solve_exact(gram), profile_of(summary, gram), LeastSquares())


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    folds = None if spec.folds in (None, "loo") else dealt_folds(dataset, spec)

    def solve(summary: Summary) -> Fitted:
        check_folds(summary, folds, spec)
        gram = dataset.gram(summary)
        estimate = exact_estimate(summary, gram)
        if folds:
            estimate = replace(estimate, cv=cross_validate(summary, gram))
        elif spec.folds == "loo":
            estimate = replace(estimate, cv=leave_one_out(dataset, estimate))
        return Fitted(estimate, summary)

    return dataset.solved(solve, folds)
