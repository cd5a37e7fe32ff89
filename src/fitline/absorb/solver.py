"""Each level's effect on each column of data: the solution of D'WD effects = sums, where D is the levels' dummies.

The column with the most levels is eliminated exactly. That leaves K z = r for the others' effects z, where K is D'WD
of their dummies less their means in the largest column's levels. Conjugate gradients solve it for many columns at once.

Well-mixed data takes a dozen steps, each a sweep over the links. Data that is slow to converge has few movers, so its
K is sparse: it is then written out, which makes a step cheap, and factorised, which leaves two or three steps. Where
that would cost too much, `coarse.py` cuts the steps severalfold. Each of those is done only once the steps that it
would save cost more than it does.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from fitline.absorb.coarse import by_clumps
from fitline.absorb.links import Links
from fitline.absorb.sweep import Map, grouped, widened
from fitline.absorb.written import MOST_ENTRIES, columns_of, cost_of_factors, factorised, written_out
from fitline.doubled import UNIT_ROUNDOFF, Array
from fitline.errors import FitlineError
from fitline.native.lanes import LANES

MOST_STEPS, MOST_WHOLE_STEPS = 50_000, 200
CLUMPING_STEPS = 100
DENSE_LEVELS = 300  # up to so many, K is inverted without SciPy, which takes longer to import than such a fit takes
NUDGE = 1e-13  # K is singular. This share of each level's weight on its diagonal lets it be factorised
Operator = Callable[[Array], Array]


class Solver:
    """It keeps whatever it has built for K, since later columns and passes have the same K."""

    def __init__(self, links: Links | None, weights: Sequence[Array], each: Map = map) -> None:
        """`weights` has each column's total for each level. `each` maps a function, perhaps on threads."""
        counts = [len(column) for column in weights]
        self.order = sorted(range(len(counts)), key=lambda column: -counts[column])
        self.weights, self.each = weights, each
        if links and len(counts) > 1:
            self.links = grouped(links, counts, self.order)
            self.totals = np.concatenate([weights[column] for column in self.order[1:]])[:, None]
            self.times: Operator = lambda effects: self.links.sweep(effects, each=each)
            self.precondition: Operator = lambda residual: residual / self.totals
            self.upgrade: Callable[[], None] | None = self._write_out
            self.is_factorised = False
            self.patience = 0.0  # how many more steps are cheaper than the upgrade
            self._price_writing()

    @property
    def longest(self) -> Array:
        """For each column, about how many links go into one running sum of a sweep."""
        links = len(self.links.others) / self.links.pieces if len(self.weights) > 1 else 0
        return np.array([links * each.max() / each.sum() for each in self.weights])

    def solve(self, sums: Sequence[Array], tolerance: Array) -> tuple[list[Array], Array]:
        """The effects, and the Gram matrix of the part of the data that they explain.

        Its error is the square of theirs. `tolerance` is what each column's residual must come under.
        """
        largest, *others = self.order
        effects = {largest: sums[largest] / self.weights[largest][:, None]}
        if not others:
            return [effects[largest]], sums[largest].T @ effects[largest]
        wanted = np.concatenate([sums[column] for column in others])
        found, left = np.empty_like(wanted), np.empty_like(wanted)
        for start in range(0, len(tolerance), LANES):
            lanes = np.s_[..., start : start + LANES]
            width = len(tolerance[lanes])
            means, goal = widened(effects[largest][lanes]), widened(wanted[lanes])
            residual = goal - self.links.sweep(np.zeros_like(goal), means, self.each)
            solution = self._descend(residual, np.pad(tolerance[lanes], (0, LANES - width)))
            residual = goal - self.links.sweep(solution, means, self.each)
            effects[largest][lanes], found[lanes], left[lanes] = (
                means[:, :width],
                solution[:, :width],
                residual[:, :width],
            )
        explained = sums[largest].T @ effects[largest] + wanted.T @ found + found.T @ left
        ends = np.cumsum([len(sums[column]) for column in others])
        effects |= zip(others, np.split(found, ends[:-1]), strict=True)
        return [effects[column] for column in range(len(sums))], (explained + explained.T) / 2

    def _descend(self, residual: Array, tolerance: Array) -> Array:
        """Conjugate gradients. A column that has converged stands still, and an upgrade starts the directions anew."""
        solution, direction = np.zeros_like(residual), np.zeros_like(residual)
        previous = np.full(LANES, np.inf)
        history: list[float] = []
        for _ in range(MOST_STEPS):
            size = np.sqrt(_dots(residual, residual / self.totals))
            # Large effects that nearly cancel, as along a chain of levels, set a floor of their own.
            goal = tolerance + 16 * UNIT_ROUNDOFF * np.sqrt(_dots(solution, solution * self.totals))
            active = size > goal
            if not active.any():
                return solution
            history.append(float(np.log(size[active] / goal[active]).max()))
            while self.upgrade and _steps_needed(history) > self.patience:
                self.upgrade()
                previous[:], history = np.inf, history[-1:]
            self.patience -= 1
            guess = self.precondition(residual)
            if self.is_factorised and len(history) > MOST_WHOLE_STEPS:
                break
            if self.is_factorised:  # whole steps, since the nudge magnifies rounding in the best step's length
                guess = guess * active
                solution, residual = solution + guess, residual - self.times(guess)
                continue
            agreement = np.where(active, _dots(residual, guess), np.inf)
            direction = guess + direction * (np.where(active, agreement, 0) / previous)
            change = self.times(direction)
            curvature = _dots(direction, change)
            if not (curvature[active] > 0).all():
                break
            length = np.divide(agreement, curvature, out=np.zeros(LANES), where=active)
            solution += direction * length
            residual = residual - change * length
            previous = agreement
        raise FitlineError(
            "The absorbed effects did not converge, so there is no answer that can be trusted.\n"
            "Their levels are barely connected, or the weights differ hugely in size. Absorb fewer columns."
        )

    def _price_writing(self) -> None:
        """Writing K out takes a product for each two levels in a group, and each costs about what a link does."""
        links = self.links
        if links.count <= DENSE_LEVELS and len(links.starts) * links.count <= 1 << 20:
            self.upgrade, self.patience = self._invert, -1 if links.others.size < 20_000 else 10
            return
        levels = np.minimum(np.diff(links.starts) * float(links.others.shape[1]), links.count)
        products = float(levels @ levels)
        self.patience = max(products / links.others.size, 16)
        if min(products, links.count**2) > 16 * MOST_ENTRIES:
            self.upgrade = None

    def inverse_root(self, fill: float) -> Array:
        """Its product with its transpose is K's inverse, with `fill` along the directions in which K is 0."""
        matrix, scale = columns_of(self.links.sweep, self.links.count, 0), self.totals**-0.5
        values, vectors = np.linalg.eigh(matrix * scale * scale.T)
        return vectors * scale * np.where(values > NUDGE, np.maximum(values, NUDGE) ** -0.5, fill)

    def _invert(self) -> None:
        root = self.inverse_root(1.0)
        self.precondition, self.upgrade = lambda residual: root @ (root.T @ residual), None

    def _write_out(self) -> None:
        from scipy.sparse import diags_array

        self.upgrade = None
        matrix = written_out(self.links, [self.weights[column] for column in self.order], self.times)
        if matrix is None:
            return
        diagonal = matrix.diagonal().clip(min=0)[:, None] + 1e-6 * self.totals
        self.precondition = lambda residual: residual / diagonal
        if matrix.nnz < self.links.others.size:
            self.times = matrix.__matmul__

        def factorise() -> None:
            self.precondition = factorised(matrix + diags_array(NUDGE * self.totals[:, 0]))
            self.upgrade, self.is_factorised = None, True

        work, entries = cost_of_factors(matrix)
        step = 20 * min(matrix.nnz, self.links.others.size) + 200 * self.links.count
        steps = work / step if entries < MOST_ENTRIES else math.inf  # that factorising costs as much as

        def clump() -> None:
            self.precondition = by_clumps(matrix, self.totals[:, 0])
            self.upgrade, self.patience = factorise if steps < math.inf else None, steps

        self.upgrade, self.patience = (factorise, steps) if steps <= CLUMPING_STEPS else (clump, CLUMPING_STEPS)


def _steps_needed(history: list[float]) -> float:
    """At the rate of the last three steps. `history` holds the logarithm of how far there is still to go."""
    if len(history) < 4:
        return 0
    gain = history[-4] - history[-1]
    return min(3 * history[-1] / gain if gain > 0 else math.inf, 25 * len(history))


def _dots(first: Array, second: Array) -> Array:
    return np.einsum("ij,ij->j", first, second)
