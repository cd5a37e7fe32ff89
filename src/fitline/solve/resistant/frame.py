"""From a formula's batches to plain rows, and from coefficients of those back to the formula's terms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from fitline.design.encoding import Encoding
from fitline.design.matrix import design_matrix
from fitline.design.values import evaluate, row_weights
from fitline.doubled import Array, is_wide, widened
from fitline.solve.resistant.rows import Rows, Table, added, stacked, typical_size
from fitline.solve.solution import Solution
from fitline.sources.base import Batch
from fitline.summary.folds import scrambled
from fitline.summary.sample import SAMPLE_ROWS, Sample
from fitline.summary.whole import LARGE

Reduce = Callable[[Callable[[Batch], Any], Callable[[Any, Any], Any]], Any]
HELD_ROWS = 30_000  # up to here the rows are read once more and held, which is quicker than several passes
FEWEST_DRAWN, WELL_DRAWN = 10, 100  # rows of each label, or in any other direction
BLOCK_CELLS = 1 << 18
LUCK = 11  # a seed that no other draw has
FAR = 10  # typical distances from a column's middle


@dataclass(frozen=True, eq=False)
class Frame:
    """A row's x is `basis.T @ (columns - origin)` and its y is `target - level`, both times its weight to a power."""

    encoding: Encoding
    origin: Array
    basis: Array  # an aliased column's row is 0
    level: float = 0.0
    weight_power: float = 0.5

    def blocks(self, batch: Batch) -> Iterator[Rows]:
        """The rows that are fitted, a few thousand at a time. There is always a block, if only an empty one."""
        design = self.encoding.design
        matrix = design_matrix(self.encoding, batch, self.origin)
        (target,), weights = evaluate([(design.target,)], batch), row_weights(design, batch)
        combine, size = np.ascontiguousarray(self.basis.T), max(BLOCK_CELLS // len(self.origin), 1024)
        for start in range(0, max(batch.rows, 1), size):
            chunk = slice(start, min(start + size, batch.rows))
            x, y = matrix.times(combine, chunk), less_level(target[chunk], self.level)
            counts = np.ones(len(y))
            if weights is not None and design.counts:
                counts = weights[chunk]
            elif weights is not None:
                factor = weights[chunk] ** self.weight_power
                x, y = x * factor, y * factor
            rows = Rows(x, y, counts, scrambled(np.arange(chunk.start, chunk.stop) + batch.position, LUCK))
            used = np.isfinite(x[0] + y + counts)
            yield rows if used.all() else rows.take(np.flatnonzero(used))

    def listed(self, batch: Batch) -> list[Rows]:
        return list(self.blocks(batch))

    def rows(self, batch: Batch) -> Rows:
        return stacked(self.listed(batch))

    def local(self, coef: Array) -> Array:
        """The coefficients of the columns less `origin`."""
        local = self.basis @ coef
        local[0] += self.level
        return local


def less_level(target: Array, level: float) -> Array:
    """Whole numbers such as epoch nanoseconds have more digits than a float, so their level comes off first."""
    return (widened(target) - level).hi if abs(level) >= LARGE else np.subtract(target, level, dtype=float)


def table_of(
    encoding: Encoding,
    ordinary: Solution,
    sample: Sample,
    sizes: tuple[int, float],
    run: Reduce | None,
    weight_power: float = 0.5,
    resistant: bool = False,
) -> tuple[Frame, Table]:
    """`ordinary` is the least-squares fit of the rows and observations in `sizes`. `run` makes a pass over them.

    Without `run`, the sample has to do. A `resistant` frame is not shaped by rows whose features are far out.
    """
    assert ordinary.root is not None
    (count, observations), design = sizes, encoding.design
    kept = np.delete(np.arange(len(ordinary.coef)), [alias.column for alias in ordinary.aliased])
    origin, (target,) = ordinary.origin, evaluate([(design.target,)], sample.batch)
    level = float(np.partition(target, len(target) // 2)[len(target) // 2]) if design.intercept else 0.0
    plain = Frame(encoding, origin, np.eye(len(origin))[:, kept], level, weight_power)
    # The same rows in the coordinates where least squares is orthonormal, so that a length is a leverage.
    orthonormal = Frame(encoding, ordinary.origin, ordinary.root)

    start = plain.rows(sample.batch)
    if len(start.y) < count:
        drawn = int(np.count_nonzero(sample.random))
        stands_for = np.where(sample.random, (count - (len(start.y) - drawn)) / max(drawn, 1), 1)
        start = start._replace(counts=start.counts * stands_for)
        if run and (count <= HELD_ROWS or not _covers(orthonormal.rows(sample.batch), stands_for)):
            share = 1.0 if count <= HELD_ROWS else SAMPLE_ROWS / count
            start = stacked(run(partial(_draw, plain, orthonormal, share), added))

    to_basis = whitening(start.x, start.counts, resistant)
    frame = replace(plain, basis=plain.basis @ to_basis)
    weight = typical_size(sample.batch.numbers[design.weights]) ** weight_power if design.weights else 1.0
    resolution = 1e-13 * typical_size(start.y) + (0 if is_wide(target) else 4e-16 * abs(level) * weight)
    stream = partial(_stream, run, frame) if run and len(start.y) < count else None
    return frame, Table(start._replace(x=to_basis.T @ start.x), count, observations, resolution, stream)


def _covers(rows: Rows, stands_for: Array) -> bool:
    """Whether the sample has enough rows of every kind. It may have none of a rare label."""
    counts = rows.counts * stands_for
    leverage = np.einsum("ij,ij->j", rows.x, rows.x) * counts
    return bool(
        leverage[stands_for > 1].max() < 1 / FEWEST_DRAWN and np.linalg.eigvalsh(rows.products(counts))[0] > 0.3
    )


def _draw(plain: Frame, orthonormal: Frame, share: float, batch: Batch) -> list[Rows]:
    """A sample in which a row of high leverage has a better chance."""
    drawn = []
    for rows, unit in zip(plain.blocks(batch), orthonormal.blocks(batch), strict=True):
        chance = np.clip(WELL_DRAWN * np.einsum("ij,ij->j", unit.x, unit.x) * rows.counts, share, 1)
        chosen = np.flatnonzero(rows.luck < chance)
        drawn.append(rows._replace(counts=rows.counts / chance).take(chosen))
    return drawn


def whitening(columns: Array, counts: Array, resistant: bool) -> Array:
    """What combines the columns into uncorrelated ones of mean square 1."""
    factor = np.sqrt(counts / counts.sum())
    if resistant:
        some = columns[:, :: len(counts) // 1000 + 1]
        spreads = np.array([FAR * typical_size(column) for column in some])
        factor /= np.maximum((np.abs(columns) / spreads[:, None]).max(axis=0), 1)
    scaled = columns * factor
    sizes = np.sqrt(np.einsum("ij,ij->i", scaled, scaled))
    products = scaled @ scaled.T / np.outer(sizes, sizes)
    if np.linalg.eigvalsh(products)[0] > 1e-8:
        return np.linalg.inv(np.linalg.cholesky(products).T * sizes)
    upper = np.asarray(np.linalg.qr(scaled.T, mode="r"))  # slower, but it does not square the condition
    return np.linalg.inv(upper * np.sign(upper.diagonal())[:, None])


def _stream(run: Reduce, frame: Frame, function: Callable[[Rows], Any]) -> Any:
    return run(partial(_over_blocks, frame, function), added)


def _over_blocks(frame: Frame, function: Callable[[Rows], Any], batch: Batch) -> Any:
    return reduce(added, map(function, frame.blocks(batch)))
