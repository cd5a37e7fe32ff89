"""Several formulas judged on the same rows and folds, from one summary that covers all their terms."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fitline.design.bind import Design
from fitline.errors import UsageError
from fitline.formula.terms import MAX_TERMS, TOO_MANY_TERMS, Term
from fitline.inference.crossval import cross_validate
from fitline.inference.distributions import t_multiplier
from fitline.inference.estimate import Estimate
from fitline.inference.records import Sandwich
from fitline.methods.least_squares import exact_estimate
from fitline.questions.nested import NestedTest, nested_tests
from fitline.questions.tables import likelihood
from fitline.sources.base import LeftOut
from fitline.summary.record import Summary
from fitline.words import defined


class Candidate(NamedTuple):
    formula: str
    cv_rmse: float
    cv_r2: float | None
    r2: float | None
    aic: float | None
    rmse: float  # on the rows that it was fitted to
    terms: int
    within_noise: bool  # of the best; False for the best itself
    given: int  # its place in the call, from 0


@dataclass(frozen=True)
class Ranking:
    target: str
    rows: int
    dropped: int
    left_out: LeftOut
    gaps: Mapping[str, int]
    folds: int
    baseline_rmse: float
    models: list[Candidate]  # best first
    nested: list[NestedTest]
    sandwich: Sandwich | None  # the errors of the last of those, unless they are classical

    def to_dict(self) -> dict[str, Any]:
        return {
            "models": [model._asdict() for model in self.models],
            "nested": [test._asdict() for test in self.nested],
            "errors": self.sandwich.kind if self.sandwich else "classical",
            "rows": {"used": self.rows, "dropped": self.dropped, "excluded": self.left_out.excluded},
            "folds": self.folds,
            "baseline_rmse": self.baseline_rmse,
        }


def covering(designs: Sequence[Design]) -> Design:
    """A design with the terms of them all."""
    targets = list(dict.fromkeys(design.outcome.name for design in designs))
    if len(targets) > 1:
        raise UsageError(
            f"The formulas have different targets, {targets[0]} and {targets[1]}, whose errors are not on one scale.\n"
            "Compare the formulas of each target apart. To set log(y) against y, use fitline score --original-scale."
        )
    terms = tuple({term.key: term for design in designs for term in design.terms}.values())
    if any(design.offsets for design in designs):  # each formula's own target must be summed
        terms += tuple(Term((design.target,), design.target.name) for design in designs)
    if len(terms) > MAX_TERMS:
        raise UsageError(f"Together the formulas have {TOO_MANY_TERMS}.")
    return replace(designs[0], terms=terms)


def compare_designs(
    summary: Summary, designs: Sequence[Design], with_errors: Callable[[Estimate], Estimate]
) -> Ranking:
    """`with_errors` gives a fit the errors that were asked for, by which it is tested."""
    fits, scores = [], []
    for design in designs:
        whole = summary.gram_of(summary.encoding_of(design))
        fits.append(exact_estimate(summary, whole))
        scores.append(cross_validate(summary, whole))
    order = sorted(range(len(fits)), key=lambda index: (float(f"{scores[index].rmse:.11g}"), fits[index].rank))
    best = scores[order[0]]
    models, count = [], len(best.fold_errors)
    reach = t_multiplier(0.95, count - 1) / math.sqrt(count * (count - 1))
    for index in order:
        fit, score = fits[index], scores[index]
        # The folds pair the two models' errors, so the spread of the differences measures the noise.
        behind = score.fold_errors - best.fold_errors
        noise = reach * math.dist(behind, [behind.mean()] * count)
        close = index != order[0] and bool(behind.mean() <= noise + 1e-10 * best.rmse**2)
        rmse = math.sqrt(fit.solution.squared_error / fit.profile.weight)
        fitness = (defined(fit.r2), likelihood(fit)[1], rmse)
        models.append(Candidate(fit.formula, score.rmse, score.r2, *fitness, fit.rank, close, index))
    nested, judged = nested_tests(summary, fits, with_errors)
    return Ranking(
        designs[0].outcome.name,
        summary.rows,
        summary.dropped,
        summary.left_out,
        summary.gaps,
        count,
        best.baseline_rmse,
        models,
        nested,
        judged.sandwich if judged else None,
    )
