"""Ridge with its penalty chosen by leaving out one row at a time, or by any splitter."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import check_scoring
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing

from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.inference.ridge_loo import left_out
from fitline.scan.run import scan_each
from fitline.scan.threads import Threads
from fitline.sklearn.base import Estimator, is_routing, refuse_unrouted, set_coefficients
from fitline.sklearn.folds import Split, splits_of, summed_splits
from fitline.sklearn.path import checked_alphas
from fitline.sklearn.plain import Ridge
from fitline.sklearn.private import checked_fit, params_of_rows, some_rows
from fitline.sklearn.rows import Rows, checked_rows
from fitline.solve.eliminate import precisely
from fitline.solve.moments import Moments, moments_of
from fitline.solve.ridge import ridge_path, solve_ridge, spectrum_of
from fitline.solve.tuning import Trial, trials
from fitline.sources.base import Batch, Request
from fitline.sources.formats.arrays import Numbers
from fitline.summary.gram import Gram

FROM_SUMS = (None, "r2", "neg_mean_squared_error", "neg_root_mean_squared_error")  # scorings that need no rows
BLOCK_CELLS = 1 << 16  # of rows in the cache at a time
PARTITION_BLOCKS = 16


class RidgeCV(Estimator, linear_model.RidgeCV):
    """With the parameters and attributes of `sklearn.linear_model.RidgeCV`. Every alpha shares the same passes."""

    @checked_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the alpha with the best score on unseen rows, then fit all the rows with it."""
        refuse_unrouted(self, params)
        alphas = checked_alphas(self.alphas)
        if self.cv is None and not alphas.all():
            raise UsageError(f"alphas[{alphas.argmin()}] == 0.0, must be > 0.0 when cv is None.")
        for name in ("store_cv_results", "alpha_per_target"):
            if self.cv is not None and getattr(self, name):
                raise UsageError(f"cv!=None and {name}=True are incompatible")
        rows = checked_rows(self, X, y, sample_weight)
        self.__dict__.pop("cv_results_", None)

        scoring, splitting = {} if sample_weight is None else {"sample_weight": rows.weights}, {}
        if is_routing():
            routed = process_routing(self, "fit", **scoring, **params)
            scoring, splitting = routed.scorer.score, routed.splitter.split
        if self.cv is None:
            precisely(lambda extended: self._leave_one_out(rows, alphas, scoring, extended))
        else:
            given = indexable(X, y)  # a splitter or a scorer may look at a frame's index
            splits = splits_of(self.cv, rows, given, splitting)
            precisely(lambda extended: self._by_splits(rows, given, splits, alphas, scoring, extended))
        return self

    def _choose(self, rows: Rows, targets: Sequence[Moments], alphas: Array, scores: Array) -> None:
        """`scores` has a score for each alpha, or a row of them for each target. Of equals, the first wins."""
        best = np.where(np.isnan(scores), -np.inf, scores).argmax(axis=-1)
        chosen = np.resize(alphas[best], len(targets)).tolist()
        set_coefficients(self, rows, [solve_ridge(*pair) for pair in zip(targets, chosen, strict=True)])
        self.alpha_, self.best_score_ = alphas[best], np.fmax.reduce(scores, axis=-1)

    def _leave_one_out(self, rows: Rows, alphas: Array, scoring: dict[str, Any], extended: bool) -> None:
        targets = [moments_of(gram) for gram in rows.grams(rows.summary(extended))]
        apart = self.alpha_per_target and len(targets) > 1
        keep = self.store_cv_results or self.scoring is not None
        results = np.empty((len(rows.y), len(targets), len(alphas))) if keep else None
        total = sum(_left_out_pass(rows, targets, alphas, results, predictions=self.scoring is not None))
        if self.scoring is None:
            scores = -np.mean(total, axis=() if apart else 0) / len(rows.y)
        else:
            assert results is not None
            scorer, shape = check_scoring(self, self.scoring), rows.y.shape
            pairs = [(results.reshape(*shape, -1), rows.y)]
            pairs = list(zip(results.swapaxes(0, 1), rows.targets.T, strict=True)) if apart else pairs
            table = [[scorer(Echo(), made[..., k], y, **scoring) for k in range(len(alphas))] for made, y in pairs]
            scores = np.array(table if apart else table[0])
        self._choose(rows, targets, alphas, scores)
        if self.store_cv_results and results is not None:
            self.cv_results_ = results.reshape(*rows.y.shape, -1).astype(rows.dtype, copy=False)

    def _by_splits(
        self,
        rows: Rows,
        given: Sequence[Any],
        splits: Sequence[Split],
        alphas: Array,
        scoring: dict[str, Any],
        extended: bool,
    ) -> None:
        whole, sums = summed_splits(rows, splits, extended)
        from_sums = self.scoring in FROM_SUMS and bool(scoring) == (rows.weights is not None)
        scores = []
        for (_, test), trial in zip(splits, trials(sums, partial(_paths, alphas)), strict=True):
            if from_sums:
                each = zip(trial.squared_errors(), trial.unseen, strict=True)
                scores.append(np.mean([_score(self.scoring, *pair, len(test)) for pair in each], axis=0))
            else:
                scores.append(list(self._scored(rows, given, test, scoring, alphas, trial)))
        self._choose(rows, [moments_of(gram) for gram in rows.grams(whole)], alphas, np.mean(scores, axis=0))

    def _scored(
        self,
        rows: Rows,
        given: Sequence[Any],
        test: Array,
        scoring: dict[str, Any],
        alphas: Array,
        trial: Trial,
    ) -> Iterator[float]:
        """Any scorer's verdict on each alpha. It is given a fitted `Ridge`, and the test rows as the user had them."""
        scorer, unseen = check_scoring(self, self.scoring), [some_rows(part, test) for part in given]
        if scoring and not is_routing() and not _takes_weights(scorer):
            warnings.warn(f"The scoring {scorer} does not support sample_weight, so scores ignore it.", stacklevel=2)
            scoring = {}
        scoring = params_of_rows(rows.X, scoring, test)
        for place, alpha in enumerate(alphas):
            ridge = Ridge(alpha, fit_intercept=self.fit_intercept)
            ridge.__dict__.update({name: value for name, value in vars(self).items() if name.endswith("_in_")})
            targets = zip(trial.training, trial.slopes, strict=True)
            set_coefficients(ridge, rows, [moments.coef(path[place]) for moments, path in targets])
            yield scorer(ridge, *unseen, **scoring)


class Echo(RegressorMixin, BaseEstimator):
    """A scorer asks an estimator for predictions. This one is given them."""

    def predict(self, X: Array) -> Array:
        return X


def _paths(alphas: Array, targets: list[Moments]) -> list[Array]:
    spectrum = spectrum_of(targets[0])  # of the features, which the targets share
    return [ridge_path(moments, alphas, spectrum) for moments in targets]


def _takes_weights(scorer: Any) -> bool:
    if hasattr(scorer, "_accept_sample_weight"):
        return scorer._accept_sample_weight()
    return "sample_weight" in signature(scorer).parameters


def _score(scoring: str | None, errors: Array, unseen: Gram, count: int) -> Array:
    """One target's score for each sum of squared errors, as scikit-learn's metrics define it."""
    if scoring not in (None, "r2"):
        return -((errors / unseen.weight) ** (0.5 if "root" in scoring else 1))
    if count < 2:
        warnings.warn("R^2 score is not well-defined with less than two samples.", UndefinedMetricWarning, stacklevel=2)
        return np.full(len(errors), np.nan)
    totals = unseen.sums[0, -1]
    spread = (unseen.sums[-1, -1] - totals * totals / unseen.sums[0, 0]).hi
    return 1 - errors / spread if spread > 0 else np.where(errors == 0, 1.0, 0.0)


def _left_out_pass(
    rows: Rows, targets: Sequence[Moments], alphas: Array, results: Array | None, predictions: bool
) -> Iterator[Array]:
    """Sums of weighted squared errors, targets by alphas. `results` gets each row's own, or else its prediction."""
    model = left_out(targets, alphas)
    step = max(BLOCK_CELLS // (rows.X.shape[1] + len(targets) * len(alphas)), 256)

    def squares(start: int) -> Array:
        block = slice(start, start + step)
        features, y, weights = rows.block(block)
        errors = model.errors(features, y, weights)
        squared = errors**2 if weights is None else errors**2 * weights[:, None, None]
        if results is not None:
            results[block] = y[:, :, None] - errors if predictions else squared
        return np.einsum("ijk->jk", squared)

    def partition(batch: Batch) -> Array:
        return np.sum([squares(start) for start in batch.numbers["start"]], axis=0)

    starts = Numbers({"start": np.arange(0, len(rows.y), step)})
    with Threads() as pool:
        yield from scan_each(pool, starts, Request(("start",), cells=PARTITION_BLOCKS), partition)
