"""Rows to fit and rows to test on, as folds of one summary. Any formula that it covers is judged from that."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from fitline.design.bind import Design
from fitline.doubled import Array, Doubled
from fitline.errors import FitlineError
from fitline.inference.crossval import fits_at_once, goes_forward
from fitline.rows.taken import taken
from fitline.solve.exact import solve_exact
from fitline.sources.base import Batch
from fitline.summary.fill import Plan, summarize_batch
from fitline.summary.gram import Gram
from fitline.summary.record import Summary

SURE_ENOUGH = 1e-9  # the relative error that a point on a curve may have


class Split(NamedTuple):
    training: list[int]  # folds
    unseen: int


class Errors(NamedTuple):
    """Root mean squared errors, pooled over some splits."""

    fitted: float
    unseen: float


class Sampled(NamedTuple):
    batch: Batch
    folds: Array  # each row's; -1 for one that is in the sample only as an extreme


@dataclass(frozen=True, eq=False)
class Splits:
    summary: Summary
    splits: list[Split]
    samples: list[Sampled]  # of the data, and of any rows that were set aside

    @property
    def training_rows(self) -> int:
        """In each split, on average."""
        return round(np.mean([self.summary.fold_rows[split.training].sum() for split in self.splits]))

    @property
    def unseen_rows(self) -> int:
        """In all the splits together."""
        return int(self.summary.fold_rows[[split.unseen for split in self.splits]].sum())

    @property
    def sample_is_whole(self) -> bool:
        return sum(int((sample.folds >= 0).sum()) for sample in self.samples) == self.summary.rows

    def covers(self, design: Design) -> bool:
        return set(design.products) <= set(self.summary.design.products)

    def grams(self, design: Design, splits: Sequence[Split]) -> Iterator[tuple[Gram, Gram]]:
        """For each split, the sums of its training rows and of its unseen ones."""
        stack, rows = self.summary.stack_of(self.summary.encoding_of(design)), self.summary.fold_rows
        for training, unseen in splits:
            yield (
                replace(stack, sums=_total(stack.sums, training), rows=int(rows[training].sum())),
                replace(stack, sums=stack.sums[unseen], rows=int(rows[unseen])),
            )

    def errors(self, design: Design, splits: Sequence[Split] | None = None) -> Errors:
        """Of the exact fit."""
        splits = splits or self.splits
        encoding = self.summary.encoding_of(design)
        sums = self.summary.stack_of(encoding).sums.hi
        training = np.array([sums[split.training].sum(axis=0) for split in splits])
        unseen = sums[[split.unseen for split in splits]]
        squares = fits_at_once(self.summary.gram_of(encoding), training, [training, unseen], SURE_ENOUGH)
        if squares is None:
            fits = [(solve_exact(rows), others) for rows, others in self.grams(design, splits)]
            squares = np.array([(fit.squared_error, others.squared_error(fit.coef)) for fit, others in fits]).T
        return pooled(squares.sum(axis=1), [training[:, 0, 0].sum(), unseen[:, 0, 0].sum()])

    def on_sample(self, design: Design) -> Splits:
        """The same splits of the sampled rows alone, for a design that the summary does not cover."""
        count, parts = len(self.summary.fold_rows), []
        for batch, folds in self.samples:
            for fold in np.unique(folds[folds >= 0]).tolist():
                rows = taken(batch, np.flatnonzero(folds == fold))
                part = summarize_batch(Plan(readable(design, rows.numbers)), rows)
                parts.append(placed(replace(part, design=design), fold, count))
        summary = reduce(add, parts)
        return Splits(summary, _with_rows(self.splits, summary), self.samples)


def pooled(squares: Array, weights: Sequence[float] | Array) -> Errors:
    """From the sums of squared errors and of weights: those of the fitted rows, then those of the unseen."""
    return Errors(*np.sqrt(np.divide(squares, weights)).tolist())


def by_folds(summary: Summary) -> Splits:
    """Each fold is unseen in its turn, and the others are fitted, starting from the next.

    In time, only the earlier ones are fitted, starting from the latest.
    """
    folds = list(range(len(summary.fold_rows)))
    if goes_forward(summary):
        splits = _with_rows([Split(folds[:fold][::-1], fold) for fold in folds], summary)
    else:
        splits = _with_rows([Split(folds[fold + 1 :] + folds[:fold], fold) for fold in folds], summary)
    if not splits:
        raise FitlineError("The rows that can be used all fall in one fold. Cross-validation needs more of them.")
    return Splits(summary, splits, [_sampled(summary)])


def by_holdout(training: Summary, unseen: Summary) -> Splits:
    """The unseen rows become one more fold."""
    last = len(training.fold_rows)
    summary = placed(training, 0, last + 1) + placed(replace(unseen, design=training.design), last, last + 1)
    batch, folds = _sampled(unseen)
    samples = [_sampled(training), Sampled(batch, np.where(folds < 0, -1, last))]
    return Splits(summary, _with_rows([Split(list(range(last)), last)], summary), samples)


def by_folds_aside(summary: Summary, is_aside: Array) -> Splits:
    """Some of the folds are the unseen rows. They are added into one, which comes last."""
    kept = np.flatnonzero(~is_aside)
    last = len(kept)
    sums = summary.sums[np.append(kept, 0)]
    sums[last] = _total(summary.sums, np.flatnonzero(is_aside).tolist())
    rows = np.append(summary.fold_rows[kept], summary.fold_rows[is_aside].sum())
    renumbered = np.where(is_aside, last, np.cumsum(~is_aside) - 1)
    batch, folds = _sampled(summary)
    summary = replace(summary, sums=sums, fold_rows=rows, folds=None)
    sample = Sampled(batch, np.where(folds < 0, -1, renumbered[folds]))
    return Splits(summary, _with_rows([Split(list(range(last)), last)], summary), [sample])


def _total(sums: Doubled, folds: list[int]) -> Doubled:
    return sums[folds].each(lambda part: np.moveaxis(part, 0, -1)).sum()


def _with_rows(splits: Sequence[Split], summary: Summary) -> list[Split]:
    rows = summary.fold_rows
    trimmed = (Split([fold for fold in split.training if rows[fold]], split.unseen) for split in splits)
    return [split for split in trimmed if split.training and rows[split.unseen]]


def _sampled(summary: Summary) -> Sampled:
    sample = summary.sample
    assert sample is not None
    folds = 0 if summary.folds is None else summary.folds.of_numbers(sample.settled.parts[0].number, sample.batch)
    return Sampled(sample.batch, np.where(sample.random, folds, -1))


def placed(summary: Summary, first: int, count: int) -> Summary:
    """Its folds as some of `count`, from `first` on, so that it can be added to others."""
    margins = (first, count - first - len(summary.fold_rows))
    sums = summary.sums.each(lambda part: np.pad(part, [margins, (0, 0), (0, 0)]))
    return replace(summary, sums=sums, fold_rows=np.pad(summary.fold_rows, margins), sample=None, folds=None)


def readable(design: Design, numbers: Collection[str]) -> Design:
    """The design for rows that are only scored, which need have no cluster, time or weight."""
    design = replace(design, clusters=(), time=None, units=())
    return design if design.weighting in numbers else replace(design, weights=None, counts=None)
