"""Looking at data before fitting it: `peek`, `lab`, and the `sample` to try them on."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from fitline.api.arguments import Options
from fitline.api.data import as_summary, open_data, pool_for, read_options
from fitline.api.job import Job, opened, warn_of_losses
from fitline.api.outputs import outputs
from fitline.design.bind import Design, labels_of, product_of
from fitline.design.values import evaluate
from fitline.errors import CellError, FitlineError, UsageError
from fitline.files import PathLike
from fitline.inference.tables import defined
from fitline.results import ColumnView, Peek
from fitline.scan.run import scan_sum
from fitline.solve.exact import solve_exact
from fitline.sources.base import Batch, Request
from fitline.summary.fill import Plan, summarize_batch
from fitline.summary.overview import MOST_LABELS, overview_of
from fitline.summary.record import Summary

if TYPE_CHECKING:
    from fitline.display.lab import Feature, Lab

HEAD_ROWS, LABELS_SHOWN, LAB_POINTS = 5, 5, 1000


def sample(out: PathLike | None = None) -> Path:
    """The path of a small synthetic table of houses. With `out`, it is copied there."""
    houses = Path(__file__).parents[1] / "data" / "houses.csv"
    if out is None:
        return houses
    if Path(out).exists() and not (Path(out).is_file() and Path(out).read_bytes() == houses.read_bytes()):
        raise FitlineError(f"{out} is already there.\nGive the sample another name with --out.")
    with outputs([], out=out) as files:
        files.write("out", lambda path: path.write_bytes(houses.read_bytes()))
    return Path(out)


def peek(data: Any, *, plot: PathLike | None = None, **options: Unpack[Options]) -> Peek:
    """The first rows, each column's type, range and gaps, and how the file was read."""
    if as_summary(data) is not None:
        raise UsageError("peek needs the rows, and a summary holds none.\nTo print a summary, use fitline show.")
    with pool_for(data, options) as pool:
        source, _ = open_data(data, None, {}, read_options(options))
        with outputs(source.paths, plot=plot) as files:
            uses = Counter(column.name for column in source.columns)
            readable = [column for column in source.columns if uses[column.name] == 1]
            problems: dict[str, str] = {}
            while True:  # a column with a bad cell is looked at again as text, since finding those is what peek is for
                numbers = tuple(c.name for c in readable if c.kind != "label" and c.name not in problems)
                request = Request(numbers, tuple(c.name for c in readable if c.name not in numbers))
                try:
                    seen = scan_sum(pool, source, request, partial(overview_of, request, source.unit, source.size))
                    break
                except CellError as error:
                    if error.column not in numbers:
                        raise
                    problems[error.column] = str(error).replace("\n", " ")

            gaps = dict(zip(request.numbers + request.labels, seen.gaps.tolist(), strict=True))
            ends = dict(zip(numbers, zip(seen.low, seen.high, strict=True), strict=True))
            labels = dict(zip(request.labels, seen.labels, strict=True))
            views = []
            for name, kind, skip in source.columns:
                low, high = map(defined, ends.get(name, (math.nan, math.nan)))
                found = sorted(labels.get(name, ()))
                distinct = len(found) if name in labels and len(found) <= MOST_LABELS else None
                note = "It shares its name." if uses[name] > 1 else problems.get(name) or (skip and f"It {skip}.")
                views.append(ColumnView(name, kind, gaps.get(name), low, high, found[:LABELS_SHOWN], distinct, note))
            top = source.preview(Request(carry=True)).carried
            assert top is not None
            cells = (["" if cell is None else str(cell) for cell in c[:HEAD_ROWS].to_pylist()] for c in top.columns)
            head = [list(row) for row in zip(*cells, strict=True)]
            result = Peek(source.name, seen.rows, views, head, source.choices, seen.sample)
            files.plot("peek", result)
    return result


def lab(data: Any, formula: Any = None, *, out: PathLike | None = None, **options: Unpack[Options]) -> Lab:
    """A page on which to move a line, watch its cost and run gradient descent. It shows itself in a notebook."""
    from fitline.display.lab import LabData, build_lab

    with opened("lab", data, formula, options) as job, outputs(job.inputs, out=out) as files:
        source = job.rows_for("The lab")
        terms = tuple(term for term in job.design.terms if not labels_of(term))
        if not terms:
            raise FitlineError('The lab needs a numeric feature, and there is none.\nName one, as in "price ~ size".')
        job = replace(job, design=replace(job.design, terms=terms, intercept=True))
        summary = job.summary(extended=True)
        lines = [replace(job.design, terms=(term,)) for term in terms]
        own: Sequence[Summary] = [summary] * len(lines)
        if summary.dropped and len(lines) > 1:
            # Each line is fitted to all the rows that it can use, as the command that the page offers will do.
            own = scan_sum(job.pool, source, job.design.request, partial(_each_summary, lines), _each_added)
        summary.encoding_of(lines[0])  # refuses data with no complete row
        assert summary.sample is not None
        rows = summary.sample.thinned(LAB_POINTS)
        target, *columns = evaluate([(job.design.target,), *map(product_of, terms)], summary.sample.batch)
        features = [_feature(job, line, of, x[rows]) for line, of, x in zip(lines, own, columns, strict=True)]
        if not any(features):
            raise FitlineError(
                "Every numeric feature is constant, so there is no slope to study.\nName one that varies."
            )
        target_name = job.design.target.name
        page = build_lab(LabData(source.name, target_name, target[rows].tolist(), list(filter(None, features))))
        files.write("out", page.save)
    warn_of_losses(summary.dropped if len(lines) == 1 else 0, summary.gaps, job.design)
    return page


def _each_summary(designs: Sequence[Design], batch: Batch) -> list[Summary]:
    return [summarize_batch(Plan(design), batch) for design in designs]


def _each_added(earlier: Sequence[Summary], later: Sequence[Summary]) -> list[Summary]:
    return [one + other for one, other in zip(earlier, later, strict=True)]


def _feature(job: Job, line: Design, summary: Summary, points: Any) -> Feature | None:
    from fitline.display.lab import Feature

    gram = summary.gram_of(summary.encoding_of(line))
    solution = solve_exact(gram)
    if solution.aliased:
        return None
    place = summary.design.places[product_of(line.terms[0])] - 1
    code = ":".join(factor.code for factor in line.terms[0].factors)
    # The page adds options to these, so they are always for the shell.
    call = replace(job.call, command="descend", paths=job.call.paths[:1] or ("data.csv",))
    command, origin_command = (str(call.changed(f"{line.target.code} ~ {lead}{code}")) for lead in ("", "0 + "))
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
        sample=np.asarray(points).tolist(),
        command=command,
        origin_command=origin_command,
    )
