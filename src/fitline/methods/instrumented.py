"""Two-stage least squares: the terms that have instruments are replaced by what the instruments predict of them.

Both stages are arithmetic on one Gram matrix of [terms, instruments, target], with or without absorbed effects.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from fitline.absorb.effects import fixed_effects_of
from fitline.absorb.instrument_tests import Trials, notes_on, tests_of, trials_of
from fitline.absorb.method import PanelMethod, with_alikeness
from fitline.absorb.passes import solved_within
from fitline.absorb.saved import EFFECTS
from fitline.absorb.stages import two_stages
from fitline.absorb.within import Within
from fitline.inference.estimate import Estimate, Fitted
from fitline.inference.records import Sandwich, profile_of
from fitline.scan.dataset import Dataset
from fitline.shapes import PLAIN, map_of, maybe, record
from fitline.spec import Spec
from fitline.summary.record import Summary
from fitline.words import Paragraph


@dataclass(frozen=True, eq=False)
class Instrumented(PanelMethod):
    title = "two-stage least squares"
    tests: dict[str, Any] = field(default_factory=dict)  # with classical errors
    trials: Trials | None = None  # not saved

    def retested(self, estimate: Estimate, errors_of: Callable[[Estimate], Sandwich]) -> dict[str, Any]:
        assert self.trials is not None
        return tests_of(self.trials, lambda trial: errors_of(replace(trial, timeline=estimate.timeline)))

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        own = estimate.sandwich.facts if estimate.sandwich else {}
        return super().facts(estimate) | {name: own.get(name, test) for name, test in self.tests.items()}

    def notes(self, estimate: Estimate) -> list[Paragraph]:
        return [*super().notes(estimate), notes_on(estimate, self.facts(estimate))]


SAVED = record(Instrumented, effects=maybe(EFFECTS), tests=map_of(PLAIN))


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    if not dataset.design.absorbed:
        return dataset.solved(lambda summary: _solve(dataset, summary, None))
    return with_alikeness(dataset, solved_within(dataset, partial(_solve, dataset)), spec)


def _solve(dataset: Dataset, summary: Summary, within: Within | None) -> Fitted:
    encoding, wide = summary.encoding_of(dataset.design), summary.encoding_of(dataset.design.widened)
    if within:
        profile = within.profile(summary, len(encoding.columns))
        gram = within.gram(encoding, profile.rows)
    else:
        profile, gram = profile_of(summary, dataset.gram(summary)), summary.gram_of(wide)
    stages = two_stages(gram, encoding, wide, within)
    regression, solution, effects = stages.regression(stages.regressors, stages.residual), stages.second, None
    if within:
        effects, solution = fixed_effects_of(within, regression, encoding.names, solution)
    method = Instrumented(effects, regression)
    trials = trials_of(stages, Estimate(encoding, solution, profile, method))
    method = replace(method, tests=tests_of(trials, lambda _: None), trials=trials)
    return Fitted(Estimate(encoding, solution, profile, method), summary)
