"""Errors that let the rows of a cluster be alike, as R's `vcovCL` with HC1."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.inference.estimate import Estimate
from fitline.inference.records import Sandwich
from fitline.inference.rows import scores_of
from fitline.scan.dataset import Dataset
from fitline.sources.base import Batch, Column
from fitline.sources.cells.identity import identify
from fitline.spec import Spec
from fitline.words import counted


def sandwich(dataset: Dataset, fit: Estimate, spec: Spec) -> Sandwich:
    assert fit.solution.root is not None
    spelled = dataset.reduce("--cluster", partial(_cluster_scores, fit))
    known = identify(spelled.column, spelled.names, np.ones(len(spelled.names)))
    scores = fit.solution.root.T @ np.array([np.bincount(known.codes, sums) for sums in spelled.scores])
    clusters = scores.shape[1]
    if clusters < 2:
        raise FitlineError(
            f"Column {fit.design.cluster} puts every row in one cluster, and clustered errors need at least two.\n"
            "Choose another column, or use --errors hc1."
        )
    spare = fit.df_resid if fit.df_resid > 0 else np.nan
    scale = clusters / (clusters - 1) * (fit.profile.observations - 1) / spare
    if not fit.solution.squared_error:  # the residuals of a perfect fit are only rounding
        scale *= 0
    about = f"clustered by {fit.design.cluster} ({counted(clusters, 'cluster')})"
    return Sandwich("cluster", about, scores @ scores.T * scale, clusters - 1, facts={"clusters": clusters})


@dataclass(frozen=True)
class _Scores:
    column: Column
    names: list[str]
    scores: Array  # columns by clusters

    def __add__(self, other: _Scores) -> _Scores:
        if other.names == self.names:
            return _Scores(self.column, self.names, self.scores + other.scores)
        place = dict(zip(self.names, range(len(self.names)), strict=True))
        places = [place.setdefault(name, len(place)) for name in other.names]
        scores = np.pad(self.scores, [(0, 0), (0, len(place) - len(self.names))])
        scores[:, places] += other.scores
        return _Scores(self.column, list(place), scores)


def _cluster_scores(fit: Estimate, batch: Batch) -> _Scores:
    matrix, _, residual, weights, used = scores_of(fit, batch)
    assert fit.design.cluster is not None
    codes, names = batch.labels[fit.design.cluster]
    codes = np.where(used, codes, len(names)).astype(np.intp)  # rows that are not used go to a spare cluster
    error = residual if weights is None else residual * weights
    sums = np.zeros((len(fit.coef), len(names) + 1))
    for column, values in matrix.numeric.items():
        sums[column] = np.bincount(codes, (values - matrix.shift[column]) * error, len(names) + 1)
    for term in matrix.labelled:
        np.add.at(sums, (term.column, codes), term.value * error)
    present = np.flatnonzero(np.bincount(codes, minlength=len(names) + 1)[:-1])
    return _Scores(batch.column(fit.design.cluster), [names[code] for code in present.tolist()], sums[:, present])
