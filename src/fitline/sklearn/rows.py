"""An estimator's X, y and weights: checked as scikit-learn checks them, and summed as any other source is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import assert_all_finite, validate_data

from fitline.design.bind import Design, bind
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.formula.terms import MAX_TERMS
from fitline.scan.summarize import SMALL_CELLS, summarize_source
from fitline.scan.threads import Threads
from fitline.sklearn.private import checked_weights
from fitline.solve.moments import narrowed
from fitline.sources.base import Batch, Column, Partition, Request
from fitline.sources.formats.arrays import NAME, Numbers
from fitline.summary.fill import Plan, summarize_batch
from fitline.summary.gram import Gram
from fitline.summary.record import Summary
from fitline.summary.sparse import summarize_sparse

Block = tuple[Array, Array, Array | None]
WEIGHTS = "sample_weight"
FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
SPARSE_BELOW = 0.03  # with fewer of its cells filled, a sparse matrix is quicker to multiply as it is
COPIED_CELLS = 1 << 19  # the most that is gathered, or made dense, at a time


@dataclass(frozen=True, eq=False)
class Rows:
    X: Any  # an array, or a CSR matrix
    y: Array  # as it was given: one target, or rows by targets
    weights: Array | None
    intercept: bool
    estimator: str
    threads: int | None = None

    @property
    def targets(self) -> Array:
        return self.y.reshape(len(self.y), -1)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the fitted attributes. The arithmetic is never in less than float64."""
        return self.X.dtype if self.X.dtype in FLOATS else FLOATS[0]

    @property
    def small(self) -> bool:
        return len(self.y) * self.X.shape[1] + self.y.size <= SMALL_CELLS

    def block(self, rows: slice | Array) -> Block:
        """Some rows' features, dense, with their targets and weights."""
        features = self.X[rows].toarray() if issparse(self.X) else self.X[rows]
        return features, self.targets[rows], None if self.weights is None else self.weights[rows]

    def summary(self, extended: bool, chosen: Array | None = None) -> Summary:
        """Of all the rows, or of those at some indices. Every target is in it, so that they share the pass."""
        shape = (self.X.shape[1], self.targets.shape[1], self.intercept)
        plain = design_for(*shape, weighted=False)
        rows: slice | Array = slice(None) if chosen is None else chosen
        if chosen is not None and len(chosen) and (np.diff(chosen) == 1).all() and chosen[0] >= 0:
            rows = slice(chosen[0], chosen[-1] + 1)
        weights = None if self.weights is None else self.weights[rows]
        if issparse(self.X) and self.X.nnz < SPARSE_BELOW * self.X.shape[0] * self.X.shape[1]:
            self._refuse_gaps()
            return summarize_sparse(plain, self.X[rows], self.targets[rows], weights)

        design = design_for(*shape, weighted=weights is not None)
        try:
            if self.small:
                summary = summarize_batch(Plan(design, extended), _batch(design, self.block(rows), 0))
            else:
                viewed = isinstance(rows, slice) and not issparse(self.X)
                source: Any = Numbers(_columns(design, self.block(rows))) if viewed else Gathered(self, design, rows)
                with Threads(self.threads) as pool:
                    summary = summarize_source(pool, source, design, extended=extended, sample=False)
        except FitlineError:
            self._refuse_gaps()
            raise
        if summary.gaps.keys() - {WEIGHTS}:
            self._refuse_gaps()
        return summary if design is plain else replace(summary, design=plain)  # so that it adds to one with no weights

    def _refuse_gaps(self) -> None:
        """The sums reveal a NaN or an infinity. Only then are the rows searched, for scikit-learn's own message."""
        for name, values in (("X", self.X), ("y", self.y)):
            assert_all_finite(values, estimator_name=self.estimator, input_name=name)
            if not np.isfinite(values.data if issparse(values) else values).all():  # under `assume_finite`
                raise FitlineError(f"Input {name} contains NaN or infinity.")

    def grams(self, summary: Summary) -> list[Gram]:
        """One for each target."""
        features, targets = self.X.shape[1], self.targets.shape[1]
        if targets == 1:
            return [summary.gram]
        return [narrowed(summary.gram, np.arange(features), features + target) for target in range(targets)]


def checked_rows(estimator: Any, X: Any, y: Any, sample_weight: Any, reset: bool = True) -> Rows:
    """With `reset`, the estimator also learns the number and names of the features."""
    if _plain(X, (2,)) and _plain(y, (1, 2)) and len(X) == len(y) and reset:
        # These need no conversion, and finding that out scikit-learn's way takes as long as a small fit.
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    else:
        checks = {"accept_sparse": "csr", "ensure_all_finite": False, "multi_output": True, "y_numeric": True}
        X, y = validate_data(estimator, X, y, reset=reset, **checks)
        y = np.asarray(y.toarray() if issparse(y) else y, dtype=float)
    name, width = type(estimator).__name__, X.shape[1] + y.size // len(y) - 1
    if width > MAX_TERMS:
        raise FitlineError(
            f"X has {X.shape[1]:,} features, and fitline is limited to {MAX_TERMS:,} terms (each target after the "
            f"first counts as one).\nUse fewer, or sklearn.linear_model.{name}."
        )
    if sample_weight is not None:
        sample_weight = checked_weights(
            sample_weight, X, dtype=np.float64, ensure_non_negative=True, allow_all_zero_weights=not reset
        )
    jobs = getattr(estimator, "n_jobs", None)
    return Rows(X, y, sample_weight, bool(estimator.fit_intercept), name, jobs if jobs and jobs > 0 else None)


def _plain(values: Any, dimensions: tuple[int, ...]) -> bool:
    return type(values) is np.ndarray and values.dtype in FLOATS and values.ndim in dimensions and values.size > 0


@lru_cache(maxsize=8)
def design_for(features: int, targets: int, intercept: bool, weighted: bool) -> Design:
    """The last target is fitted to everything else. `Rows.grams` picks out what each target needs."""
    names = [f"x{j}" for j in range(features)] + [f"y{j}" for j in range(targets)] + [WEIGHTS] * weighted
    formula = f"y{targets - 1} ~ {'' if intercept else '0 + '}." + f" - {WEIGHTS}" * weighted
    return bind(formula, tuple(Column(name, "number") for name in names), WEIGHTS if weighted else None)


def _columns(design: Design, block: Block) -> dict[str, Any]:
    features, targets, weights = block
    return dict(zip(design.request.numbers, [*features.T, *targets.T, weights], strict=False))


def _batch(design: Design, block: Block, start: int) -> Batch:
    count = len(block[1])
    return Batch(count, _columns(design, block), {}, NAME, start, count, partial(np.arange, 1, count + 1), str)


class Deferred(NamedTuple):
    """A partition whose rows are gathered only when it is read."""

    make: Callable[[], Batch]
    share: float

    def read(self) -> Batch:
        return self.make()


class Gathered:
    """A source of scattered or sparse rows. Only the partitions in hand are ever copied."""

    name, unit, named, paths = NAME, "row", True, ()

    def __init__(self, rows: Rows, design: Design, chosen: slice | Array) -> None:
        self._rows, self._design, self._indices = rows, design, np.arange(len(rows.y))[chosen]
        self.size = len(self._indices)

    def _batch(self, start: int, count: int) -> Batch:
        return _batch(self._design, self._rows.block(self._indices[start : start + count]), start)

    def preview(self, request: Request) -> Batch:
        return self._batch(0, 256)

    def partitions(self, request: Request) -> Iterator[Partition]:
        step = max(COPIED_CELLS // len(request.numbers), 2048)
        for start in range(0, self.size, step):
            yield Deferred(partial(self._batch, start, step), min(step, self.size - start) / self.size)
