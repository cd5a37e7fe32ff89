"""`lab`: from the data to the few numbers, and the sample of points, that the page holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from fitline.api.opening import opened, warn_of_losses
from fitline.api.outputs import outputs
from fitline.design.bind import Design, labels_of, product_of
from fitline.design.values import evaluate
from fitline.display.lab import Feature, Lab, LabData, build_lab
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.inference.polynomials import FEWEST_ROWS, Polynomials, fit_polynomials
from fitline.scan.dataset import Dataset
from fitline.scan.numbered import numbered
from fitline.scan.run import scan_sum
from fitline.solve.exact import solve_exact
from fitline.sources.base import Batch
from fitline.spec import spec_of, with_options
from fitline.summary.drawing import Drawing
from fitline.summary.fill import Plan, summarize_batch
from fitline.summary.record import Summary

LAB_POINTS = 1000
MOST_WITH_FITS = 4  # features whose polynomials the page has room for
STAND_IN = "data.csv"  # in the command, for data that is not at one path


@with_options
def lab(data: Any, formula: Any = None, *, y: Any = None, **options: Any) -> Lab:
    """A page on which to move a line, watch its cost and run gradient descent. It shows itself in a notebook."""
    spec = spec_of("lab", options)
    with opened(data, formula, spec, y) as dataset, outputs(dataset.inputs, out=spec.out) as files:
        source = dataset.rows_for("The lab")
        terms = tuple(term for term in dataset.design.terms if not labels_of(term))
        if not terms:
            raise FitlineError('The lab needs a numeric feature, and there is none.\nName one, as in "price ~ size".')
        dataset = replace(dataset, design=replace(dataset.design, terms=terms, intercept=True))
        summary = dataset.summary(extended=True)
        lines = [replace(dataset.design, terms=(term,)) for term in terms]
        own: Sequence[Summary] = [summary] * len(lines)
        if summary.dropped and len(lines) > 1:
            # Each line is fitted to all the rows that it can use, as the command that the page offers will do.
            plans = [Plan(line, draw=Drawing(source.unit)) for line in lines]
            rows = numbered(source, dataset.pool)
            own = scan_sum(dataset.pool, rows, dataset.design.request, partial(_each_summary, plans), _each_added)
        summary.encoding_of(lines[0])  # refuses data with no complete row
        features = [_feature(dataset, lines[place], of, place < MOST_WITH_FITS) for place, of in enumerate(own)]
        if not any(features):
            raise FitlineError(
                "Every numeric feature is constant, so there is no slope to study.\nName one that varies."
            )
        target_name = dataset.design.target.name
        stand_in = None if len(dataset.call.paths) == 1 else STAND_IN
        studied = list(filter(None, features))
        page = build_lab(LabData(PurePath(source.name).name, target_name, studied, stand_in))
        files.write("out", page.save)
    warn_of_losses(summary.dropped if len(lines) == 1 else 0, summary.gaps, dataset.design)
    return page


def _each_summary(plans: Sequence[Plan], batch: Batch) -> list[Summary]:
    return [summarize_batch(plan, batch) for plan in plans]


def _each_added(earlier: Sequence[Summary], later: Sequence[Summary]) -> list[Summary]:
    return [one + other for one, other in zip(earlier, later, strict=True)]


def _feature(dataset: Dataset, line: Design, summary: Summary, with_fits: bool) -> Feature | None:
    gram = summary.gram_of(summary.encoding_of(line))
    solution = solve_exact(gram)
    if solution.aliased:
        return None
    place = summary.design.places[product_of(line.terms[0])] - 1
    code = ":".join(factor.code for factor in line.terms[0].factors)
    # The page adds options to these, so they are always for the shell.
    call = dataset.call.changed(command="descend", scheduler=None)  # the page may be shared, and the cluster is not
    if len(call.paths) != 1:
        call = replace(call, paths=(STAND_IN,))
    command, origin_command = (str(call.changed(f"{line.target.code} ~ {lead}{code}")) for lead in ("", "0 + "))
    sample = summary.sample
    assert sample is not None
    rows = sample.thinned(LAB_POINTS)
    points = np.array([column[rows] for column in evaluate([product_of(line.terms[0]), (line.target,)], sample.batch)])
    return Feature(
        name=gram.encoding.names[1],
        rows=gram.rows,
        mean=gram.means[0],
        variance=gram.centred.hi[0, 0] / gram.rows,
        low=summary.low[place],
        high=summary.high[place],
        intercept=solution.coef[0],
        slope=solution.coef[1],
        best_cost=solution.squared_error / (2 * gram.rows),
        is_date=gram.encoding.names[1] in line.dates,
        sample=points,
        polynomials=_polynomials(points[:, sample.random[rows]], with_fits),
        command=command,
        origin_command=origin_command,
        curves_command=str(call.changed(f"{line.target.code} ~ {code}", command="curves", over="degree")),
    )


def _polynomials(points: Array, with_fits: bool) -> Polynomials | str:
    if not with_fits:
        return f"This view holds the first {MOST_WITH_FITS} features. To see this one, name it in the lab's formula."
    return fit_polynomials(points) or f"This view sets rows aside, so it needs at least {FEWEST_ROWS} that differ."
