"""A batch's rows in the model's columns, for the work that needs each row: predictions, residuals, leverage."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fitline.design.bind import labels_of
from fitline.design.encoding import Encoding
from fitline.design.values import evaluate
from fitline.design.views import as_one_array
from fitline.doubled import Array, widened
from fitline.native.lanes import as_rows
from fitline.sources.base import Batch

CHUNK_CELLS = 1 << 16  # so that a chunk and its products stay in the processor's cache
LOOP_FROM, NARROW = 1 << 19, 32  # the cells that repay a compiled loop, and the most columns at which it beats BLAS


class LabelTerm(NamedTuple):
    """A term with labels has at most one column that is not 0 in any row."""

    column: Array
    value: Array


@dataclass(frozen=True)
class Matrix:
    """The design matrix less a shift, never built whole. A gap or an unseen label gives NaN in its row."""

    rows: int
    shift: Array
    numeric: Mapping[int, Array]
    labelled: Sequence[LabelTerm]
    unseen: Mapping[str, Array]  # for each label column, which rows hold a label that the fit never saw

    @property
    def levels(self) -> Sequence[Array]:
        """For each absorbed term that has been taken out of the columns, each row's level."""
        return ()

    def chunks(self, width: int | None = None) -> Iterator[slice]:
        step = max(512, CHUNK_CELLS // (width or len(self.shift) or 1))
        return (slice(start, min(start + step, self.rows)) for start in range(0, self.rows, step))

    @cached_property
    def _array(self) -> Array | None:
        """If the columns are the constant and then those of one array, a view of that array, as columns by rows."""
        if self.labelled or len(self.numeric) < 2 or self.numeric[0].strides != (0,):
            return None
        return as_one_array(list(self.numeric.values())[1:])

    @property
    def _stored_by_row(self) -> Array | None:
        array = self._array
        return array.T if array is not None and array.dtype == float and array.flags.f_contiguous else None

    def _numbers(self, chunk: slice) -> Array:
        block = np.empty((len(self.numeric), chunk.stop - chunk.start))
        for out, (column, values) in zip(block, self.numeric.items(), strict=True):
            if values.dtype != float and abs(self.shift[column]) > 2**53:  # as floats they would lose digits
                out[:] = (widened(values[chunk]) - self.shift[column]).hi
            else:
                np.subtract(values[chunk], self.shift[column], out=out)
        return block

    def dense(self, chunk: slice) -> Array:
        """Some rows in full, as columns by rows."""
        if not self.labelled:
            return self._numbers(chunk)
        block = np.zeros((len(self.shift), chunk.stop - chunk.start))
        block[list(self.numeric)] = self._numbers(chunk)
        for term in self.labelled:
            block[term.column[chunk], np.arange(block.shape[1])] += term.value[chunk]
        return block

    def by_row(self, chunk: slice) -> Array:
        """The same as padded rows by columns."""
        return as_rows(self.dense(chunk))

    def times(self, vectors: Array, chunk: slice) -> Array:
        """vectors @ dense(chunk), with labels looked up instead of multiplied out."""
        if not self.labelled:
            return vectors @ self._numbers(chunk)
        result = vectors[:, list(self.numeric)] @ self._numbers(chunk)
        for term in self.labelled:
            result += vectors[:, term.column[chunk]] * term.value[chunk]
        return result

    def quadratic(self, middle: Array) -> Array:
        """x @ middle @ x for each row x, at a cost that does not grow with the labels. `middle` is symmetric."""
        result, across = np.empty(self.rows), middle[list(self.numeric)]
        within = across[:, list(self.numeric)]
        for chunk in self.chunks(len(self.numeric) + 1):
            numbers = self._numbers(chunk)
            pulled = within @ numbers
            terms = [(term.column[chunk], term.value[chunk]) for term in self.labelled]
            for column, value in terms:
                pulled += across[:, column] * (2 * value)
            pairs = sum(middle[i, j] * a * b for i, a in terms for j, b in terms)
            result[chunk] = np.einsum("ij,ij->j", numbers, pulled) + pairs
        return result

    def products(self, scale: Array) -> Array:
        """X'X with each row times its `scale`, by way of a sparse matrix. A scale of 0 leaves out any row."""
        from scipy.sparse import csr_array

        rows = np.flatnonzero(scale)
        terms = [
            *((np.full(len(rows), j), values[rows] - self.shift[j]) for j, values in self.numeric.items()),
            *((term.column[rows], term.value[rows]) for term in self.labelled),
        ]
        columns, values = (np.column_stack(part) for part in zip(*terms, strict=True))
        values *= scale[rows, None]
        starts = np.arange(len(rows) + 1) * len(terms)
        table = csr_array((values.ravel(), columns.ravel(), starts), (len(rows), len(self.shift)))
        return (table.T @ table).toarray()

    def dot(self, vector: Array, harmless: float = 0.0) -> Array:
        """The shift is there to keep digits from cancelling. Up to a `harmless` size it is not worth a pass."""
        if (
            self.rows * len(vector) >= LOOP_FROM
            and len(vector) <= NARROW
            and (table := self._stored_by_row) is not None
        ):
            from fitline.design.row_sums import row_sums

            result, constant = np.empty(self.rows), float(vector[0] * (self.numeric[0][0] - self.shift[0]))
            row_sums(table, self.shift[1:].copy(), vector[1:].copy(), constant, result)
            return result
        if self._array is not None and self._array.dtype == float and np.abs(vector) @ np.abs(self.shift) < harmless:
            result = vector[1:] @ self._array
            result += vector[0] * self.numeric[0][:1] - vector @ self.shift
            return result
        result = np.empty(self.rows)
        for chunk in self.chunks(len(self.numeric) + 1):
            result[chunk] = self.times(vector[None], chunk)[0]
        return result


def design_matrix(encoding: Encoding, batch: Batch, shift: Array) -> Matrix:
    products = list(dict.fromkeys(column.product for column in encoding.columns if column.product))
    values = dict(zip(products, evaluate(products, batch), strict=True)) | {(): np.broadcast_to(1.0, batch.rows)}
    codes, unseen = {}, {}
    for name, tally in encoding.labels.items():
        codes[name] = tally.identities.find(batch, name)
        unseen[name] = (codes[name] < 0) & (batch.labels[name].codes >= 0)

    numeric = {index: values[column.product] for index, column in enumerate(encoding.columns) if not column.cell}
    labelled = []
    with_labels = ((index, column) for index, column in enumerate(encoding.columns) if column.cell)
    for term, members in groupby(with_labels, key=lambda member: member[1].term):
        assert term is not None
        names = labels_of(term)
        order = [{label: code for code, label in enumerate(encoding.levels[name])} for name in names]
        # One more place on each axis, which the code -1 reaches, marks gaps and unseen labels.
        present = np.pad(np.zeros([len(labels) for labels in order]), (0, 1), constant_values=np.nan)
        place = np.zeros(present.shape, dtype=np.intp)
        for index, column in members:
            if len(column.cell) == len(names):
                at = tuple(labels[label] for labels, (_, label) in zip(order, column.cell, strict=True))
                place[at], present[at] = index, 1.0
        cells = tuple(codes[name] for name in names)
        labelled.append(LabelTerm(place[cells], present[cells] * values[column.product]))
    return Matrix(batch.rows, shift, numeric, labelled, unseen)
