"""Errors that let the rows of a cluster be alike, by one column or several, with fixest's conventions.

For several, the covariances by each column are added, those by each pair taken away, and so on (Cameron, Gelbach and
Miller). All of them come from one pass, which sums the scores of the rows that share every cluster.
"""

from __future__ import annotations

from functools import partial
from itertools import combinations

import numpy as np

from fitline.covariance.cluster_sums import ClusterSums, sum_clusters
from fitline.doubled import Array
from fitline.errors import FitlineError
from fitline.inference.estimate import Estimate
from fitline.inference.records import Sandwich
from fitline.scan.dataset import Dataset
from fitline.spec import Spec
from fitline.summary.keyed import keys_of
from fitline.words import counted


def sandwich(dataset: Dataset, fit: Estimate, spec: Spec) -> Sandwich:
    names = fit.design.clusters
    sums = dataset.keyed_total("--cluster", partial(sum_clusters, fit, names))
    codes = sums.clusters([dataset.column(name) for name in names])
    counts = [int(each.max(initial=-1)) + 1 for each in codes]
    fewest = min(counts)
    if fewest < 2:
        raise FitlineError(
            f"Column {names[counts.index(fewest)]} puts every row in one cluster, and clustered errors need at least "
            "two.\nChoose another column, or use --errors hc1."
        )
    ways = (chosen for size in range(1, len(names) + 1) for chosen in combinations(codes, size))
    meat = np.sum([(-1) ** (len(chosen) + 1) * _meat(fit, sums, chosen) for chosen in ways], axis=0)

    observations = fit.profile.observations
    spare = observations - fit.rank - fit.method.clustered_df(sums.nested(fit, codes))
    meat *= fewest / (fewest - 1) * (observations - 1) / (spare if fit.df_resid > 0 else np.nan)
    if not fit.solution.squared_error:  # the residuals of a perfect fit are only rounding
        meat *= 0
    about = "clustered by " + " and ".join(
        f"{name} ({counted(n, 'cluster')})" for name, n in zip(names, counts, strict=True)
    )
    facts: dict[str, object] = {"clusters": fewest}
    if len(names) > 1:
        positive = _made_positive(fit, meat)
        facts |= {"clusters_by": dict(zip(names, counts, strict=True)), "repaired": positive is not None}
        if positive is not None:
            meat = positive
            about += ". Their covariance was not positive, so its negative eigenvalues were set to 0"
    return Sandwich("cluster", about, meat, fewest - 1, facts=facts)


def _meat(fit: Estimate, sums: ClusterSums, chosen: tuple[Array, ...]) -> Array:
    """For the clusters that these columns make together."""
    codes = chosen[0]
    if len(chosen) == len(sums.scores.keys.columns) and not sums.has_variants(chosen):
        return sums.meat(fit, None)
    if len(chosen) > 1:
        codes = keys_of([each.astype(np.int64) for each in chosen])[0]
    return sums.meat(fit, codes)


def _made_positive(fit: Estimate, meat: Array) -> Array | None:
    """The meat of the nearest covariance of the coefficients that has no negative variance; None if this has none."""
    if not meat.size or not np.isfinite(meat).all():
        return None
    in_meat = np.linalg.eigvalsh(meat)  # these have the covariance's signs, whatever the columns' units
    if in_meat[0] >= -1e-12 * in_meat[-1]:
        return None
    root = fit.true_root[~np.isnan(fit.true_root).any(axis=1)]
    values, vectors = np.linalg.eigh(root @ meat @ root.T)
    lacking = np.linalg.solve(root, vectors * np.sqrt(np.maximum(-values, 0)))
    return meat + lacking @ lacking.T
