"""One call's rows, design and pool: all that a method needs to make its passes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from fitline.arguments import listed, split
from fitline.call import Call
from fitline.design.bind import Design
from fitline.errors import FitlineError, UsageError
from fitline.scan import subtotals
from fitline.scan.run import Pool, scan_each, scan_sum
from fitline.scan.summarize import summarize_source
from fitline.scan.totals import could_hold_totals, refuse_totals
from fitline.solve.eliminate import precisely
from fitline.sources.base import Batch, Choices, Column, Request, Source
from fitline.summary.folds import Folds
from fitline.summary.gram import EXTENDED_NOISE, Gram
from fitline.summary.pile import Mergeable, piled
from fitline.summary.record import Summary

T = TypeVar("T")
K = TypeVar("K", bound=Mergeable)
FEW_ROWS, BULK_ROWS, BULK_CELLS = 200_000, 1 << 22, 1 << 25
SOME_ROWS = ("where", "by", "holdout")  # the options under which a pass sees only some of the rows


@dataclass(frozen=True)
class Dataset:
    data: Source | Summary
    design: Design
    pool: Pool
    call: Call
    positions: tuple[str, ...] = ()  # the data's columns in order, unless it names them itself
    set_aside: Source | None = None  # the rows that a share of --holdout took out of `data`
    index: Any = None  # the labels that pandas gives the rows
    table: Source | None = None  # as it was read, before any row was chosen; None for one group of many

    @property
    def inputs(self) -> Sequence[str]:
        """The files that no output may replace."""
        own = self.call.paths if isinstance(self.data, Summary) else self.data.paths
        holdout = self.call.options.get("holdout")
        return [*own, holdout] if isinstance(holdout, str) else own

    @property
    def reading(self) -> Mapping[str, str]:
        return {} if isinstance(self.data, Summary) else self.data.choices

    @property
    def choices(self) -> Choices:
        return self.data.choices if isinstance(self.data, Summary) else self.data.remembered

    @property
    def in_bulk(self) -> Request:
        """The design's request, for a pass whose results are large and so slow to merge: it has few partitions."""
        request, size = self.design.request, self.rows_for(self.call.command).size
        width = len(request.numbers) + len(request.labels)
        most = max(min(BULK_ROWS, BULK_CELLS // max(width, len(self.design.products))), 2048)
        parts = 1 if size < min(most, FEW_ROWS) else 2 * math.ceil(size / (2 * most))
        return request._replace(cells=(size // parts + 1) * width)

    @cached_property
    def head(self) -> Batch:
        """The first rows of the columns that the design reads."""
        return self.rows_for(self.call.command).preview(self.design.request)

    def column(self, name: str) -> Column:
        """How a column of labels that the design reads is spelled."""
        return self.head.column(name)

    def rows_for(self, option: str) -> Source:
        if isinstance(self.data, Summary):
            raise UsageError(f"{option} needs the rows, and a summary holds none.\nGive the data itself.")
        return self.data

    def summary(self, extended: bool = False, folds: Folds | None = None) -> Summary:
        """The first pass."""
        if isinstance(self.data, Summary):
            if extended and self.data.noise > EXTENDED_NOISE:
                raise FitlineError("This summary's sums are too rough for that. Make it with fitline.summarize.")
            return self.data
        summary = summarize_source(self.pool, self.data, self.design, extended=extended, folds=folds)
        self.check_for_totals(summary)
        if self.index is not None and summary.sample is not None:
            return replace(summary, sample=replace(summary.sample, index=self.index))
        return summary

    def check_for_totals(self, summary: Summary) -> None:
        """The summary of the rows shows whether a closer look is worth its passes."""
        if could_hold_totals(summary, filtered=not self.call.options.keys().isdisjoint(SOME_ROWS)):
            self.refuse_totals(self.design.request)
        has_labels = self.table and any(column.kind == "label" for column in self.table.columns)
        if has_labels and subtotals.could_hold_long_subtotals(summary):
            self.refuse_subtotals(suspected=True)

    def refuse_subtotals(self, suspected: bool) -> None:
        """Unless they are `suspected`, they are looked for only if the first rows have one."""
        table, options = self.table, self.call.options
        if table is None or options.get("keep_totals"):
            return
        groups = [name for each in listed(options.get("by", ())) for name in split(each)]
        labels = subtotals.columns_to_watch(table, groups, suspected)
        if labels:
            from fitline.scan.where import chosen_apart_from_time

            kept = chosen_apart_from_time(table, self.pool, listed(options.get("where", ())))
            # With a term of their own, they do harm only if they add up a feature too, and so pull its slope.
            features = self.design.features
            fitted = features.numbers if set(labels) <= set(features.labels) else self.design.inputs
            numbers = [column.name for column in table.columns if column.kind == "number" and column.name in fitted]
            if numbers:
                subtotals.refuse_subtotals(self.pool, table, kept, numbers, labels)

    def refuse_totals(self, used: Request) -> None:
        if not self.call.options.get("keep_totals"):
            refuse_totals(self.pool, self.rows_for(self.call.command), used)

    def solved(self, solve: Callable[[Summary], T], folds: Folds | None = None) -> T:
        """Sum the rows as precisely as `solve` needs, and solve."""
        return precisely(lambda extended: solve(self.summary(extended, folds)))

    def gram(self, summary: Summary) -> Gram:
        """The sums of this design's columns, which may be fewer than a saved summary's."""
        return summary.gram if summary.design is self.design else summary.gram_of(summary.encoding_of(self.design))

    def reduce(
        self,
        option: str,
        function: Callable[[Batch], T],
        combine: Callable[[T, T], T] = operator.add,
        request: Request | None = None,
    ) -> T:
        """A further pass, which `option` asked for. The batches' results are merged in an order set by the data."""
        return scan_sum(self.pool, self.rows_for(option), request or self.design.request, function, combine)

    def keyed_total(self, option: str, function: Callable[[Batch], K]) -> K:
        """The same for results that have sums for many keys, and so are slow to merge."""
        return self.reduce(option, partial(piled, function), request=self.in_bulk).total()

    def map(self, option: str, function: Callable[[Batch], T], request: Request | None = None) -> Iterator[T]:
        """The same, with each batch's result in turn."""
        return scan_each(self.pool, self.rows_for(option), request or self.design.request, function)
