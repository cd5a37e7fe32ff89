"""One call's data, formula and pool, and the first pass over them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from fitline.api.data import (
    RUNNING,
    as_summary,
    as_table,
    is_array,
    open_data,
    paths_in,
    pool_for,
    read_options,
    spelled_options,
)
from fitline.checks.call import Call
from fitline.design.bind import Design, bind
from fitline.errors import FitlineError, FitlineWarning, UsageError
from fitline.inference.fit import profile_of
from fitline.model import Model
from fitline.scan.run import Pool
from fitline.scan.summarize import summarize_source
from fitline.solve.eliminate import precisely
from fitline.solve.solution import Solution
from fitline.sources import Source
from fitline.sources.base import Column
from fitline.summary.folds import Folds
from fitline.summary.gram import EXTENDED_NOISE, Gram
from fitline.summary.record import Summary

T = TypeVar("T")
ROLES = ("weights", "counts", "cluster")


@dataclass(frozen=True)
class Job:
    data: Source | Summary
    design: Design
    pool: Pool
    call: Call
    positions: tuple[str, ...] = ()

    @property
    def inputs(self) -> Sequence[str]:
        return self.call.paths if isinstance(self.data, Summary) else self.data.paths

    def rows_for(self, option: str) -> Source:
        if isinstance(self.data, Summary):
            raise UsageError(f"{option} needs the rows, and a summary holds none.\nGive the data itself.")
        return self.data

    def rebound(self, formula: str) -> Design:
        """Another formula on the same columns."""
        roles = (getattr(self.design, role) for role in ROLES)
        return bind(formula, tuple(self.rows_for("Another formula").columns), *roles)

    def summary(self, extended: bool = False, folds: Folds | None = None) -> Summary:
        if isinstance(self.data, Summary):
            if extended and self.data.noise > EXTENDED_NOISE:
                raise FitlineError("This summary's sums are too rough for that. Make it with fitline.summarize.")
            return self.data
        return summarize_source(self.pool, self.data, self.design, extended=extended, folds=folds)

    def solved(self, solve: Callable[[Summary], T], folds: Folds | None = None) -> T:
        """Sum the rows as precisely as `solve` needs, and solve."""
        return precisely(lambda extended: solve(self.summary(extended, folds)))

    def gram(self, summary: Summary) -> Gram:
        return summary.gram if summary.design is self.design else summary.gram_of(summary.encoding_of(self.design))

    def model(self, summary: Summary, gram: Gram, solution: Solution, **parts: Any) -> Model:
        reading = {} if isinstance(self.data, Summary) else self.data.choices
        parts |= {"call": self.call, "reading": reading, "positions": self.positions, "summary": summary}
        parts["missing"] = self.call.options.get("missing", ())
        return Model(gram.encoding, solution, profile_of(summary, gram), **parts)


@contextmanager
def opened(command: str, data: Any, formula: Any, options: Mapping[str, Any], **own: Any) -> Iterator[Job]:
    """`own` holds the command's options that shape its result: the roles of columns, and any for findings to repeat."""
    if _is_formula(data) and formula is not None and not _is_formula(formula):
        raise UsageError(f'The data comes first, and then the formula "{data}".')
    options = dict(options)
    target = options.pop("y", None)
    if not isinstance(formula, str | None):
        if target is not None:
            raise UsageError("The target is given twice. With y=, the second argument is a formula.")
        formula, target = None, formula
    reading = read_options(options)
    roles = {role: own.get(role) for role in ROLES}
    if (summary := as_summary(data)) is not None:
        if target is not None:
            raise UsageError("A summary already holds its target. Give a formula, or nothing.")
        for name, value in (options | roles).items():
            if value is not None and name not in RUNNING:
                raise UsageError(f"--{name.replace('_', '-')} needs the rows, and a summary holds none.")
        design = summary.design if formula is None else _within(summary, formula)
        call = Call(command, paths_in(data), design.formula, spelled_options(own))
        yield Job(summary, design, pool_for(None, {}), call)
        return

    data = as_table(data)
    beside = {role: values for role, values in roles.items() if not isinstance(values, str | None)}
    with pool_for(data, options) as pool:
        source, added = open_data(data, target, beside, reading)
        roles |= dict(zip(beside, added, strict=False))
        # Columns that the caller passed apart from the table are not among those that `.` stands for.
        columns = tuple(source.columns)
        if beside:
            columns = tuple(c._replace(skip="") if c.name in added[: len(beside)] else c for c in columns)
        design = bind(formula, columns, *roles.values())
        unnamed = is_array(data) or not source.named or reading.names is not None
        positions = tuple(c.name for c in columns if c.name not in added) if unnamed else ()
        arrays = (*beside, *["y"] * (target is not None))
        paths = () if arrays else paths_in(data)  # no command can pass an array
        call = Call(command, paths, design.formula, spelled_options(options | own | roles), arrays)
        yield Job(source, design, pool, call, positions)


def _is_formula(given: Any) -> bool:
    return isinstance(given, str) and "~" in given[1:] and not os.path.exists(given)


def _within(summary: Summary, formula: str) -> Design:
    """A formula on a summary's columns, which must ask for nothing that was not summed."""
    whole = summary.design
    kinds = {name: "date" if name in whole.dates else "number" for name in whole.inputs}
    kinds = dict.fromkeys(whole.features.labels, "label") | kinds
    columns = [Column(name, kind) for name, kind in kinds.items()]  # type: ignore[arg-type]
    design = replace(bind(formula, tuple(columns)), weights=whole.weights, counts=whole.counts)

    def blocks(of: Design) -> set[object]:
        return {(labels, ((), *of.products)[place]) for labels, place in of.label_blocks}

    if not set(design.products) <= set(whole.products) or not blocks(design) <= blocks(whole):
        raise FitlineError(
            f'The summary is of "{whole.formula}", and "{formula}" has terms that it lacks.\n'
            "Summarize the data again with this formula."
        )
    return design


def warn_of_losses(dropped: int, gaps: Mapping[str, int], design: Design, aliased: Sequence[str] = ()) -> None:
    """In Python nothing is printed, so what was left out is a warning."""
    losses = []
    if dropped:
        by_column = ", ".join(f"{name} {count:,}" for name, count in gaps.items())
        losses.append(f"Rows dropped for gaps: {dropped:,} (by column: {by_column}).")
    if design.skipped:
        losses.append(f"Columns left out: {'; '.join(f'{name} {why}' for name, why in design.skipped)}.")
    if aliased:
        losses.append(f"Terms left out, since they repeat earlier ones: {', '.join(aliased)}.")
    for loss in losses:
        warnings.warn(loss, FitlineWarning, stacklevel=3)
