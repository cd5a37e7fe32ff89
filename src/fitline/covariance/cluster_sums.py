"""The scores of each cluster, summed in one pass. Those of many labels are kept sparse: a cluster has few of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitline.doubled import Array
from fitline.inference.estimate import Estimate, Residuals
from fitline.inference.rows import scores_of
from fitline.native.lanes import aligned_zeros, padded
from fitline.sources.base import Batch, Column
from fitline.sources.cells.variants import plain_number, plain_word
from fitline.summary.index import COMPILED_FROM, numbered
from fitline.summary.keyed import Keyed, Keys, keys_in, keys_of, merged, merged_keys, sums_by
from fitline.summary.scatter import add_by, chunks_of
from fitline.summary.spellings import identified

DENSE_TERMS = 24
FIRST_ROWS = 1 << 15  # enough to show that most levels and clusters cross
CHUNK_CELLS = 1 << 16


@dataclass(frozen=True, eq=False)
class ClusterSums:
    scores: Keyed  # by cell: the rows that share all their clusters. Of the columns of numbers, if there are `labelled`
    labelled: Keyed | None  # by cell and the place of a label term's column
    # For each absorbed term and each cluster column, which of their levels meet; None once they clearly cross.
    meetings: tuple[tuple[Keys | None, ...], ...]

    @property
    def cells(self) -> int:
        return self.scores.sums.size + (4 * len(self.labelled.keys) if self.labelled else 0)

    @classmethod
    def total(cls, parts: Sequence[ClusterSums]) -> ClusterSums:
        labelled = [part.labelled for part in parts if part.labelled]
        meetings = tuple(tuple(map(_met, *rows)) for rows in zip(*(part.meetings for part in parts), strict=True))
        return cls(merged([part.scores for part in parts])[0], merged(labelled)[0] if labelled else None, meetings)

    def clusters(self, columns: Sequence[Column]) -> list[Array]:
        """For each column, the cluster of each cell."""
        return [_cluster_codes(ids, column) for ids, column in zip(self.scores.keys.columns, columns, strict=True)]

    def has_variants(self, codes: Sequence[Array]) -> bool:
        """Whether some cluster is spelled in two ways, which makes two cells of one."""
        pairs = zip(self.scores.keys.columns, codes, strict=True)
        return any(not _are_numbers(ids) and len(numbered(ids).firsts) > each.max() + 1 for ids, each in pairs)

    def nested(self, fit: Estimate, codes: Sequence[Array]) -> list[bool]:
        """For each absorbed term, whether each of its levels lies within one cluster of some column."""
        found = []
        for term, row in zip(fit.design.absorbed, self.meetings, strict=True):
            named = any(factor.name in fit.design.clusters for factor in term.factors)
            columns = zip(row, self.scores.keys.columns, codes, strict=True)
            found.append(named or any(met is not None and _is_nested(met, ids, own) for met, ids, own in columns))
        return found

    def meat(self, fit: Estimate, codes: Array | None) -> Array:
        """The outer products of the clusters' scores, summed in the bread's coordinates. None makes each cell one."""
        root, scores = fit.solution.root, self.scores.sums
        assert root is not None
        if codes is not None:
            scores = aligned_zeros(codes.max() + 1, scores.shape[1])
            add_by(codes, self.scores.sums, scores)
        scores = scores[:, : len(root)]  # without the padding
        if self.labelled:
            scores = self._with_labels(fit, scores, codes)
            if fit.sparse:
                return root.T @ (scores.T @ scores).toarray() @ root
        step = max(CHUNK_CELLS // max(len(root), 1), 1024)
        chunks = (scores[start : start + step] @ root for start in range(0, scores.shape[0], step))
        return sum((chunk.T @ chunk for chunk in chunks), np.zeros((root.shape[1],) * 2))

    def _with_labels(self, fit: Estimate, numbers: Array, codes: Array | None) -> Any:
        from scipy.sparse import csr_array

        assert self.labelled is not None
        *ids, columns = self.labelled.keys.columns
        cells = self.scores.keys.find(Keys(tuple(ids)))
        shape = (len(numbers), len(fit.coef))
        labels = csr_array((self.labelled.sums[:, 0], (cells if codes is None else codes[cells], columns)), shape)
        places = [place for place, column in enumerate(fit.encoding.columns) if not column.cell]
        numbers = numbers[:, : len(places)]
        starts = np.arange(len(numbers) + 1) * len(places)
        return labels + csr_array((numbers.ravel(), np.tile(places, len(numbers)), starts), shape)


def sum_clusters(fit: Estimate, names: Sequence[str], batch: Batch) -> ClusterSums:
    rows = scores_of(fit, batch)
    matrix, error = rows.matrix, rows.residual if rows.weights is None else rows.residual * rows.weights
    codes, keys = keys_in(batch, names, rows.used)
    labelled, numbers = None, matrix
    if matrix.labelled and len(fit.coef) > DENSE_TERMS:
        labelled, numbers = _label_scores(rows, error, codes, keys), replace(matrix, labelled=())
    width = len(matrix.numeric) if labelled else len(fit.coef)
    sums = aligned_zeros(len(keys), padded(width))
    for chunk in chunks_of(batch.rows, width):
        add_by(codes[chunk], numbers.by_row(chunk), sums, error[chunk], compiled=batch.rows >= COMPILED_FROM)
    meetings = []
    for term, levels in zip(fit.design.absorbed, matrix.levels, strict=True):
        named = any(factor.name in names for factor in term.factors)
        meetings.append(tuple(None if named else _meetings(levels, codes, Keys((ids,))) for ids in keys.columns))
    return ClusterSums(Keyed(keys, sums), labelled, tuple(meetings))


def _label_scores(rows: Residuals, error: Array, codes: Array, keys: Keys) -> Keyed:
    terms, used = rows.matrix.labelled, np.flatnonzero(codes >= 0)
    cells = np.tile(codes[used].astype(np.int64), len(terms))
    places, pairs = keys_of([cells, np.concatenate([term.column[used] for term in terms]).astype(np.int64)])
    values = np.concatenate([(term.value * error)[used] for term in terms])
    cell, column = pairs.columns
    return Keyed(Keys((*keys[cell].columns, column)), sums_by(places, values[None], len(pairs)))


def _meetings(levels: Array, cells: Array, keys: Keys) -> Keys | None:
    """The pairs of a level and a cluster that rows have. `keys` has each cell's cluster."""
    if cells.min(initial=0) < 0:
        levels, cells = levels[cells >= 0], cells[cells >= 0]
    codes, clusters = keys_of(keys.columns)
    if _cross(levels[:FIRST_ROWS], codes[cells[:FIRST_ROWS]], clusters) or _cross(levels, codes[cells], clusters):
        return None
    level, cluster = keys_of([levels.astype(np.int64), codes[cells].astype(np.int64)])[1].columns
    return Keys((level, *clusters[cluster].columns))


def _met(*parts: Keys | None) -> Keys | None:
    known = [part for part in parts if part is not None]
    if len(known) < len(parts):
        return None
    both = merged_keys(known)[0]
    return None if _cross(both.columns[0], *keys_of(both.columns[1:])) else both


def _cross(levels: Array, codes: Array, clusters: Keys) -> bool:
    """Whether a level is seen in two clusters that cannot be spellings of one."""
    some = np.zeros(levels.max(initial=-1) + 1, np.int32)
    some[levels] = codes
    rows = np.flatnonzero(some[levels] != codes)[:100]
    (ones,), (others,) = clusters[codes[rows]].labels(), clusters[some[levels[rows]]].labels()
    return any(_loosely(one) != _loosely(other) for one, other in zip(ones, others, strict=True))


def _loosely(label: str) -> str:
    return plain_number(label) or plain_word(label)


def _is_nested(met: Keys, ids: Any, codes: Array) -> bool:
    """`ids` and `codes` are each cell's cluster: as it is spelled, and by its number."""
    places, spellings = keys_of([ids])
    cluster_of = np.empty(len(spellings), np.int64)
    cluster_of[places] = codes
    levels, clusters = met.columns[0], cluster_of[spellings.find(Keys(met.columns[1:]))]
    return len(keys_of([levels, clusters])[1]) == len(keys_of([levels])[1])


def _cluster_codes(ids: Any, column: Column) -> Array:
    codes, spellings = keys_of([ids])
    merged, _ = identified(spellings, [column], np.ones(len(spellings)))
    return codes if merged is None else merged[codes]


def _are_numbers(ids: Any) -> bool:
    return isinstance(ids, np.ndarray) and ids.dtype == np.int64
