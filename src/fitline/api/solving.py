"""`predict --solve`: for each row that is typed or read, the value of one feature that gives its target."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from fitline.api.new_rows import blamed_on_at, open_features
from fitline.api.outputs import outputs
from fitline.api.readings import Row, columns_of, readings
from fitline.arguments import assignments, listed, number
from fitline.checks import unsolved
from fitline.checks.finding import Finding
from fitline.design.bind import name_matcher
from fitline.design.derived import needed_columns, request_of, value_of
from fitline.display.results import Predictions
from fitline.errors import UsageError
from fitline.formula.tree import names_in
from fitline.questions.inputs import Input, one_row, places_by_input
from fitline.questions.inverse import crossings, reach_of, slope_at
from fitline.questions.predict import merged_doubts, predict_batch
from fitline.result import Result
from fitline.rows.taken import taken
from fitline.rows.whole import whole
from fitline.scan.run import scan_each
from fitline.scan.threads import Threads
from fitline.sources.base import Batch
from fitline.spec import READ, Spec
from fitline.words import counted, rough


def solutions(model: Result, data: Any, spec: Spec, inputs: Sequence[str]) -> Predictions:
    """`inputs` are files that the output must not replace."""
    if (data is None) == (spec.at is None):
        raise UsageError("--solve takes its targets from a file or from --at, as in --at signal=3500. Give one.")
    name, level = _unknown(model, spec.solve), spec.level or model.level
    if data is None:
        typed = _typed(model, name, spec.at)
        targets, shown = [_target(model, row) for row in typed], _as_batch(typed)
        spec = spec.changed(decimal=spec.decimal or ".")
    else:
        typed, targets, shown, paths = readings(model, name, data, spec)
        inputs, spec = [*inputs, *paths], spec.changed(**dict.fromkeys(READ) | {"decimal": "."})
    wanted = [", ".join(f"{column} {value}" for column, value in row.items()) for row in typed]
    # Until it is known, the feature has a value at which the formula is sure to be defined.
    anywhere = np.full(len(typed), model.profile.ranges[name][1])
    rows = _read(model, typed, name, anywhere, spec)
    fits = [None if math.isnan(target) else fit for fit, target in zip(model.fits_for(rows), targets, strict=True)]

    results, findings = np.full((3, len(typed)), np.nan), []
    for place, fit in enumerate(fits):
        if fit is not None:
            found = crossings(fit, taken(rows, np.array([place])), name, targets[place])
            findings.append(unsolved.of_crossings(fit, name, wanted[place], found))
            results[0, place] = found.values[0] if len(found.values) == 1 else np.nan

    rows = _read(model, typed, name, np.where(np.isnan(results[0]), anywhere, results[0]), spec)
    if unread := sum(map(math.isnan, targets)):
        message = f"{model.design.outcome.name} has no value in {counted(unread, 'row')}, so {name} is left empty."
        findings.append(Finding("rows-dropped", message))
    doubts = [model.predictor(None, level, False)(rows).doubts]
    for place, fit in enumerate(fits):
        if fit is not None and math.isfinite(value := results[0, place]):
            row = taken(rows, np.array([place]))
            results[:, place], finding = _with_interval(fit, row, name, value, wanted[place], spec)
            findings.append(finding)
            if math.isfinite(results[0, place]):
                doubts.append(predict_batch(fit, row, "confidence", level, False).doubts)
    said = [*dict.fromkeys(filter(None, findings)), *model.findings_of_new_rows(reduce(merged_doubts, doubts))]
    scale = f"{name}, in days since 1970-01-01" if name in model.design.dates else name
    result = Predictions(scale, len(typed), *results, said)  # type: ignore[call-arg]
    _write(result, shown, spec.out, inputs)
    return result


def _with_interval(
    fit: Result, row: Batch, name: str, value: float, wanted: str, spec: Spec
) -> tuple[list[float], Finding | None]:
    level, slope = spec.level or fit.level, slope_at(fit, row, name)
    if doubt := unsolved.of_slope(name, wanted, slope, level):
        return [np.nan] * 3, doubt
    weight = float(row.numbers.get(fit.design.weights, [np.nan])[0]) if fit.design.weights else 1.0
    precision = (weight if weight > 0 and fit.method.fits_the_mean else np.nan) * (spec.replicates or 1)
    reach = reach_of(fit, row, slope.estimate, level, np.inf if spec.interval == "confidence" else precision)
    finding = unsolved.of_interval(fit, math.isnan(precision)) if math.isnan(reach) else None
    return [value, value - reach, value + reach], finding


def _unknown(model: Result, typed: str) -> str:
    design = model.design
    name = name_matcher(needed_columns(design), "feature")(typed)
    in_steps = request_of(design.derived.values())
    if Input(name, False) not in places_by_input(model.encoding) or name in (
        *design.features.labels,
        *in_steps.numbers,
    ):
        raise UsageError(f"--solve needs a number that moves the prediction smoothly, and {name} moves it in steps.")
    if name in (found.text for found in names_in(design.outcome.node)):
        raise UsageError(f"--solve cannot find {name}, since it is part of the target, {design.outcome.name}.")
    return name


def _typed(model: Result, name: str, at: Any) -> list[Row]:
    """Each row has the target and the other features. With no other, the target alone will do."""
    outcome, (targets, others, optional) = model.design.outcome.name, columns_of(model, name)
    match = name_matcher(list(dict.fromkeys([*targets, outcome, name, *others, *optional])))
    example, rows = ",".join(f"{column}=..." for column in (*targets, *others)), []
    for given in listed(at):
        named = isinstance(given, Mapping) or "=" in str(given)
        row = (
            {match(key): value for key, value in assignments("--at", given, example).items()}
            if named
            else {targets[0]: given}
        )
        if name in row:
            raise UsageError(f"--solve finds {name}, so --at gives the target in its place, as in {example}")
        if lacking := [column for column in (*([] if outcome in row else targets), *others) if column not in row]:
            raise UsageError(f"--at needs a value for {', '.join(lacking)}, as in {example}")
        rows.append(row)
    return rows


def _target(model: Result, row: Row) -> float:
    """On the formula's scale. It may be typed on that scale, under the name of the whole left side."""
    outcome = model.design.outcome

    def typed(column: str) -> float:
        return number(f"--at {column}", row[column], "a number", math.isfinite)

    if outcome.name in row:
        return typed(outcome.name)
    numbers = {found.text: typed(found.text) for found in names_in(outcome.node)}
    target = float(value_of(outcome.node, one_row(numbers))[0])
    if not math.isfinite(target):
        given = " and ".join(f"{column} is {rough(value, 12)}" for column, value in numbers.items())
        raise UsageError(f"--at: {outcome.name} has no finite value where {given}.")
    return target


def _read(model: Result, typed: list[Row], name: str, values: Any, spec: Spec) -> Batch:
    """As `predict` would read these rows, which also works out any weight that depends on the feature."""
    filled = [row | {name: value} for row, value in zip(typed, values.tolist(), strict=True)]
    with Threads(1) as pool, blamed_on_at(True):
        source, request = open_features(model, filled, spec, pool)
        return whole(list(scan_each(pool, source, request, lambda batch: batch)))


def _as_batch(typed: list[Row]) -> Batch:
    import pyarrow as pa

    names = dict.fromkeys(name for row in typed for name in row)
    carried = pa.table({name: [str(row.get(name, "")) for row in typed] for name in names})
    return Batch(len(typed), {}, {}, "", 0, 0, lambda: np.arange(len(typed)), str, carried)


def _write(result: Predictions, shown: Batch, out: Any, inputs: Sequence[str]) -> None:
    if out is None:
        return
    from fitline.display.table_file import format_of, packed, write_table

    pieces = [packed(form := format_of(out), shown, result.table_columns())]
    if hasattr(out, "write"):
        write_table(pieces, form, out)
    else:
        with outputs(inputs, out=out) as files:
            files.write("out", lambda path: write_table(pieces, form, path))
