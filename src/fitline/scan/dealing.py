"""Making the folds for a source: of its rows, or of its clusters."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from fitline.design.bind import Design
from fitline.doubled import Array
from fitline.errors import UsageError
from fitline.scan.numbered import numbered
from fitline.scan.run import Pool, scan_each, scan_sum
from fitline.sources.base import Batch, Request, Source
from fitline.sources.cells.identity import Tally
from fitline.sources.cells.names import names_at
from fitline.summary.fill import complete_rows
from fitline.summary.folds import Folds


def choose_folds(pool: Pool, source: Source, design: Design, count: int, seed: int) -> Folds:
    if len(design.clusters) > 1:
        raise UsageError(
            "--folds and a --cluster of several columns cannot go together: a fold holds whole clusters of one column."
        )
    folds = Folds(count, seed, cluster=next(iter(design.clusters), None))
    if folds.cluster is None:
        return folds
    tally = scan_sum(pool, source, Request(labels=(folds.cluster,)), partial(_clusters, folds.cluster, None))
    return _of_clusters(folds, tally)


def dealt_again(pool: Pool, source: Source, design: Design, folds: Folds) -> Folds:
    """Among the complete rows alone, for when gaps have left a fold with none. So there are few of them."""
    if folds.cluster is not None:
        return _of_clusters(folds, scan_sum(pool, source, design.request, partial(_clusters, folds.cluster, design)))
    numbers = scan_each(pool, numbered(source, pool), design.request, partial(_complete_numbers, design))
    return replace(folds, among=np.concatenate(list(numbers)))


def _complete_numbers(design: Design, batch: Batch) -> Array:
    return batch.position + complete_rows(design, batch)


def _clusters(name: str, design: Design | None, batch: Batch) -> Tally:
    codes, names = batch.labels[name]
    rows = np.bincount(codes[codes >= 0 if design is None else complete_rows(design, batch)])
    used = np.flatnonzero(rows)
    return Tally(batch.column(name), dict(zip(names_at(names, used), rows[used].tolist(), strict=True)))


def _of_clusters(folds: Folds, tally: Tally) -> Folds:
    clusters = sorted(tally.identities.names)
    fold_of = dict(zip(clusters, folds.dealt(0, len(clusters)).tolist(), strict=True))
    return replace(
        folds, fold_of_cluster={spelled: fold_of[name] for spelled, name in tally.identities.name_of.items()}
    )
