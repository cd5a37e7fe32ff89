"""From a call's data, formula and options to its `Dataset`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from fitline.addresses import scheme_of
from fitline.api.data import (
    as_summary,
    as_table,
    index_of,
    is_array,
    open_data,
    paths_in,
    pool_for,
    read_options,
    with_index_levels,
)
from fitline.api.reading_notes import note_reading
from fitline.call import Call
from fitline.design.bind import Design, bind, name_matcher
from fitline.design.derived import own_columns, with_derived_columns
from fitline.errors import FitlineError, FitlineWarning, UsageError
from fitline.methods.mixes import check_formula
from fitline.options import OPTIONS, SECTIONS
from fitline.scan.dataset import Dataset
from fitline.scan.learn import learned, learned_from
from fitline.scan.threads import Threads
from fitline.sources.base import Column
from fitline.spec import READ, Spec, names_columns
from fitline.summary.record import Summary

ROLES = ("weights", "counts", "cluster")
FOR_ROWS = (*READ, *(option.name for option in SECTIONS["Which rows"]), "cluster", "holdout")


@contextmanager
def opened(
    data: Any, formula: Any, spec: Spec, target: Any = None, earlier: Summary | None = None, others: Sequence[str] = ()
) -> Iterator[Dataset]:
    """`target` is an array, which may also come in the formula's place. The rows are to be added to `earlier`.

    `others` are further formulas that will be fitted to the same rows.
    """
    if _is_formula(data) and formula is not None and not _is_formula(formula):
        raise UsageError(f'The data comes first, and then the formula "{data}".')
    if not isinstance(formula, str | None):
        if target is not None:
            raise UsageError("The target is given twice. With y=, the second argument is a formula.")
        formula, target = None, formula
    if (summary := as_summary(data)) is not None:
        if target is not None:
            raise UsageError("A summary already holds its target. Give a formula, or nothing.")
        for name in spec.some(*FOR_ROWS):
            raise UsageError(f"{OPTIONS[name].flag} needs the rows, and a summary holds none.")
        design = summary.design if formula is None else _within(summary, formula)
        check_formula(spec, design)
        yield Dataset(summary, design, Threads(), Call(spec.command, paths_in(data), design.formula, spec.spelled()))
        return
    data, roles = as_table(data), spec.some(*ROLES)
    if spec.time is not None:
        data = with_index_levels(data, [spec.time, *(spec.unit or ())])
    beside = {role: values for role, values in roles.items() if not names_columns(values)}
    with pool_for(data, spec) as pool:
        reading = replace(read_options(spec), saved=earlier.choices) if earlier else read_options(spec)
        source, added = open_data(data, target, beside, reading)
        roles |= dict(zip(beside, added, strict=False))
        # Columns that the caller passed apart from the table are not among those that `.` stands for.
        columns = tuple(source.columns)
        if earlier:  # these rows may happen to hold only the labels that look like numbers
            labels = set(earlier.design.features.labels) - set(earlier.design.inputs)
            columns = tuple(c._replace(kind="label") if c.name in labels else c for c in columns)
        if beside:
            columns = tuple(c._replace(skip="") if c.name in added[: len(beside)] else c for c in columns)
        if spec.by:
            columns = _apart_from(columns, spec.by, keep=formula is not None)
        design, *designs = (bind(each, columns, **roles) for each in (formula, *others))
        for each in (design, *designs):
            check_formula(spec, each)
        unnamed = is_array(data) or not source.named or spec.names is not None
        positions = tuple(c.name for c in columns if c.name not in added) if unnamed else ()
        arrays = tuple(beside) if target is None else (*beside, "y")
        if spec.holdout is not None and "holdout" not in spec.spelled():
            arrays += ("holdout",)
        paths = () if arrays else paths_in(data)  # no command can pass an array
        call = Call(spec.command, paths, design.formula, spec.spelled(), arrays)
        dataset = Dataset(source, design, pool, call, positions, index=index_of(data), table=source)
        if any(column.has_totals for column in columns):
            dataset.refuse_subtotals(suspected=False)
        if design.derived and spec.command != "summarize":  # which may see only a part of the data
            from fitline.scan.where import check_formula_labels

            check_formula_labels(source, pool, design)
        # Each group of --by is prepared for itself.
        yield dataset if spec.by else prepared(dataset, spec, designs)
        note_reading(source, call)


def _apart_from(columns: tuple[Column, ...], by: Sequence[str], keep: bool) -> tuple[Column, ...]:
    """The columns that make the groups are not among those that `.` stands for, nor the target by default."""
    names = set(map(name_matcher([column.name for column in columns]), by))
    return tuple(c._replace(skip="") if c.name in names else c for c in columns if keep or c.name not in names)


def prepared(dataset: Dataset, spec: Spec, others: Sequence[Design] = (), check: bool = True) -> Dataset:
    """From the table as it was read to the rows that are fitted. Lags are taken before any row is excluded."""
    source, design, pool = dataset.rows_for(spec.command), dataset.design, dataset.pool
    if not (spec.where or spec.time is not None or design.supplied or others or isinstance(spec.holdout, float)):
        return with_design(dataset, design)
    from fitline.api.timing import in_time, with_time
    from fitline.design.conditions import bind_condition, supplied_by
    from fitline.scan.where import LINE, check_conditions, filtered, with_lines

    conditions = [bind_condition(text, source.columns) for text in spec.where or ()]
    supplied = supplied_by([design, *others], conditions)
    if LINE in supplied:
        source = with_lines(source, pool)
    design = with_time(design, source.columns, spec)
    lagged = bool(supplied.keys() - {LINE})
    if lagged:
        source = in_time(source, dataset, design, supplied, hold=not others and not conditions)
    if conditions:
        if check:
            check_conditions(source, pool, conditions, skipping=not lagged)
        source = filtered(source, conditions, skipping=not lagged)
    if not lagged:  # so a condition may pick one series out of several
        source = in_time(source, dataset, design, supplied, hold=not others)
    if isinstance(spec.holdout, float):
        from fitline.scan.holdout import split

        source, aside = split(pool, source, design, spec.holdout, spec.seed or 0)
        dataset = replace(dataset, set_aside=aside)
    return with_design(replace(dataset, data=source), design)


def with_design(dataset: Dataset, design: Design) -> Dataset:
    """The same rows for this design: it has learned what it must from them, and they have the columns it derives."""
    source = dataset.rows_for(dataset.call.command)
    design = learned(dataset.pool, source, design)
    aside = dataset.set_aside and with_derived_columns(dataset.set_aside, design)
    return replace(dataset, data=with_derived_columns(source, design), design=design, set_aside=aside)


def rebound(dataset: Dataset, formula: str) -> Design:
    """Another formula on the same columns. Read its rows by way of `with_design`."""
    old, source = dataset.design, dataset.rows_for(dataset.call.command)
    design = bind(formula, tuple(source.columns), old.weights, old.counts, old.clusters)
    return learned(dataset.pool, source, replace(design, time=old.time, units=old.units))


def _is_formula(given: Any) -> bool:
    return isinstance(given, str) and "~" in given[1:] and not scheme_of(given) and not os.path.exists(given)


def _within(summary: Summary, formula: str) -> Design:
    """A formula on a summary's columns, which must ask for nothing that was not summed."""
    whole = summary.design
    numbers, labels, *_ = own_columns(whole)
    kinds = dict.fromkeys(labels, "label") | {name: "date" if name in whole.dates else "number" for name in numbers}
    columns = [Column(name, kind) for name, kind in kinds.items()]  # type: ignore[arg-type]
    design = replace(learned_from(whole, bind(formula, tuple(columns))), weights=whole.weights, counts=whole.counts)

    def blocks(of: Design) -> set[object]:
        return {(labels, ((), *of.products)[place]) for labels, place in of.label_blocks}

    if design.absorbed:
        raise UsageError("Absorbed effects need the rows, and a summary holds none.\nGive the data itself.")
    if not set(design.products) <= set(whole.products) or not blocks(design) <= blocks(whole):
        raise FitlineError(
            f'The summary is of "{whole.formula}", and "{formula}" has terms that it lacks.\n'
            "Summarize the data again with this formula."
        )
    return design


def warn_of_losses(
    dropped: int, gaps: Mapping[str, int], design: Design, aliased: Sequence[str] = (), singletons: int = 0
) -> None:
    """In Python nothing is printed, so what was left out is a warning."""
    losses = []
    if dropped:
        by_column = ", ".join(f"{name} {count:,}" for name, count in gaps.items())
        losses.append(f"Rows dropped for gaps: {dropped:,} (by column: {by_column}).")
    if singletons:
        losses.append(f"Rows dropped for being alone in an absorbed level: {singletons:,}.")
    if design.skipped:
        losses.append(f"Columns left out: {'; '.join(f'{name} {why}' for name, why in design.skipped)}.")
    if aliased:
        repeated = "earlier ones or absorbed effects" if design.absorbed else "earlier ones"
        losses.append(f"Terms left out, since they repeat {repeated}: {', '.join(aliased)}.")
    for loss in losses:
        warnings.warn(loss, FitlineWarning, stacklevel=3)
