"""What `descend` gives for several learning rates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fitline.display.plain import heading_of, model_dict
from fitline.display.shown import Shown, columns_of, rows_in_words
from fitline.methods.descent import SCALINGS
from fitline.result import Result
from fitline.solve.history import Descent
from fitline.words import Line, Paragraph, Table, counted, figure, how_far


def run_dict(model: Result) -> dict[str, Any]:
    """A descent's JSON. One that diverged has no terms."""
    if model.solution.outcome != "diverged":
        return model_dict(model)
    return heading_of(model) | {"terms": [], "cost": None, **model.method.facts(model), "findings": []}


@dataclass(frozen=True, repr=False)
class Runs(Shown):
    """A sequence of models, one for each rate in the order given. `runs` has each one's `descent`."""

    models: list[Any]

    @property
    def runs(self) -> list[Descent]:
        return [model.descent for model in self.models]

    def __getitem__(self, place: int) -> Any:
        return self.models[place]

    def __len__(self) -> int:
        return len(self.models)

    def to_dict(self) -> dict[str, Any]:
        runs = [run["descent"] | run for run in map(run_dict, self.models)]
        return heading_of(self.models[0]) | {"runs": runs}

    def table_columns(self) -> Mapping[str, Any]:
        rows = [(run.learning_rate, run.outcome, run.steps, _last_cost(run), run.distance) for run in self.runs]
        return columns_of(("learning_rate", "outcome", "steps", "cost", "distance"), rows)

    def paragraphs(self) -> list[Paragraph]:
        model, first = self.models[0], self.runs[0]
        rows = [
            [
                figure(run.learning_rate, 6),
                run.outcome,
                f"{run.steps:,}",
                figure(_last_cost(run), 7),
                how_far(run.distance) if run.outcome == "stopped" else "",
            ]
            for run in self.runs
        ]
        about = f"{rows_in_words(model.profile.rows, model.profile.dropped)}, {model.method.title}"
        limits = f"Cost J began at {figure(first.start_cost, 7)}; the least is {figure(first.exact_cost, 7)}."
        return [
            [Line(model.formula, "strong"), Line(about + SCALINGS[first.scaling], "quiet")],
            [Table(["rate", "outcome", "steps", "cost J", "from the exact fit"], rows, "><>")],
            [Line(_verdict(self.runs), "strong"), Line(f"{limits} A rate is stable below {first.stable_below:.3g}.")],
        ]


def _last_cost(run: Descent) -> float:
    return float(run.history[-1]) if run.steps else run.start_cost


def _verdict(runs: list[Descent]) -> str:
    converged = [run for run in runs if run.outcome == "converged"]
    if len({run.steps for run in converged}) > 1:
        quickest = min(converged, key=lambda run: run.steps)
        return f"A rate of {figure(quickest.learning_rate, 6)} converged soonest, in {counted(quickest.steps, 'step')}."
    if converged:
        return f"{len(converged)} of the {len(runs)} rates converged."
    if stopped := [run for run in runs if run.outcome == "stopped"]:
        return f"None converged. A rate of {figure(min(stopped, key=_last_cost).learning_rate, 6)} got J lowest."
    return "Every rate diverged."
