"""Grid search as a method. The search itself is in `solve/grid.py`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fitline.arguments import assignments, number
from fitline.design.bind import name_matcher
from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.inference.estimate import Estimate, Fitted, Method
from fitline.inference.textbook import penalty_note, problem_of
from fitline.scan.dataset import Dataset
from fitline.shapes import ARRAY, NUMBER, TEXT, WHOLE, list_of, optional, record, such_that
from fitline.solve.cost import CostFunction
from fitline.solve.grid import Axis, Grid, axis_over, search
from fitline.spec import Spec
from fitline.words import Line, Paragraph, counted, figure, how_far


@dataclass(frozen=True, eq=False)
class Searched(Method):
    grid: Grid
    penalty_cost: float = 0.0
    title = "grid search"

    def beside(self) -> dict[str, Array]:
        return {"exact": self.grid.exact_coef}

    def notes(self, estimate: Estimate) -> list[Paragraph]:
        grid = self.grid
        above = f"{how_far(estimate.cost / grid.exact_cost - 1)} above" if grid.exact_cost else "against"
        lines = [
            Line(f"The lowest cost among {counted(grid.points, 'point')} is J = {figure(estimate.cost, 9)},"),
            Line(f"{above} the exact minimum, {figure(grid.exact_cost, 9)}."),
        ]
        return [lines + penalty_note(grid.regularize, self.penalty_cost)]

    def facts(self, estimate: Estimate) -> dict[str, Any]:
        exact = dict(zip(estimate.names, self.grid.exact_coef.tolist(), strict=True))
        return {"grid": {"points": self.grid.points, "exact": exact, "exact_cost": self.grid.exact_cost}}

    def panels(self, has_sums: bool) -> list[str]:
        return ["contours"] if has_sums else []


AXIS = record(Axis, name=TEXT, start=NUMBER, step=NUMBER, count=WHOLE)
GRID = record(
    Grid,
    axes=such_that(list_of(AXIS), len),
    points=WHOLE,
    on_edge=list_of(TEXT),
    exact_coef=ARRAY,
    exact_cost=NUMBER,
    regularize=optional(NUMBER),
)
SAVED = record(Searched, grid=GRID, penalty_cost=optional(NUMBER))


def fit(dataset: Dataset, spec: Spec) -> Fitted:
    problem = problem_of(dataset, spec)
    axes = [axis._replace(name="Intercept") if axis.name == problem.ones else axis for axis in axes_of(spec)]
    solution, grid = search(problem.cost, _in_term_order(axes, problem.cost))
    return problem.fitted(solution, Searched(grid, problem.cost.penalty_at(solution.coef)))


def axes_of(spec: Spec) -> list[Axis]:
    """Those with a range, then those that are held."""
    axes = [_axis(name, span) for name, span in assignments("--range", spec.ranges, "Size=0:1000:1").items()]
    for name, value in assignments("--fix", spec.fix, "Intercept=0").items():
        axes.append(Axis(name, number("--fix", value, allowed=lambda x: abs(x) < 1e50), 0.0, 1))
    return axes


def _axis(name: str, span: Any) -> Axis:
    parts = span.split(":") if isinstance(span, str) else span
    if isinstance(span, range):
        parts = (span.start, span.stop, span.step)
    if not hasattr(parts, "__len__") or len(parts) != 3:
        raise UsageError(f"The range of {name} needs a start, a stop and a step, as in {name}=0:1000:1.")
    return axis_over(name, *(number("--range", part, "numbers") for part in parts))


def _in_term_order(axes: Sequence[Axis], cost: CostFunction) -> list[Axis]:
    names = cost.gram.encoding.names
    match = name_matcher(names, "parameter")
    by_name: dict[str, Axis] = {}
    for axis in axes:
        if (name := match(axis.name)) in by_name:
            raise UsageError(f"{name} is given twice. Give each parameter one --range or one --fix.")
        by_name[name] = axis._replace(name=name)
    for name, best in zip(names, cost.exact.coef.tolist(), strict=True):
        if name not in by_name:
            reach = 10.0 ** math.ceil(math.log10(1.2 * abs(best) or 1))
            raise UsageError(
                f"The grid has no values for {name}.\n"
                f'Add --range "{name}={-reach:g}:{reach:g}:{reach / 100:g}", or hold it with --fix "{name}=0".'
            )
    return [by_name[name] for name in names]
