"""Huber's fit of a table of any size, with the scale that R's `rlm` converges to: the median size of the residuals.

The loss is a square within 1.345 scales of the fit, and a straight line beyond. So the rows that stay inside enter
through their products, and those that stay outside through their sum. Only the rows near that edge, or near the median,
have to be held.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.solve.resistant.band import MOST_PASSES, Band, Net, band_of, lengths, net_for, not_converged
from fitline.solve.resistant.newton import LEAST_CAUTION, Local, minimise
from fitline.solve.resistant.rows import Rows, Table, added, jitter, middle
from fitline.solve.resistant.simplex import fair_start

EDGE = 1.345  # in scales: as precise as least squares on 95% of the rows, when the errors are normal
MEDIAN_SIZE = 0.6745  # of a standard normal error
EDGE_PER_MEDIAN = EDGE / MEDIAN_SIZE
NUDGE = 1e-10  # parts the residuals that tie at the median, which would overflow the band
TOLERANCE = 1e-12
MOST_SCALES = 200


class Sums(NamedTuple):
    """Of rows that keep their side of the edge, with their residuals from a centre."""

    inside: Array  # X'X of those inside
    errors: Array  # their X'r
    squares: float  # their r'r
    outside: Array  # the sum of x, signed as the residual is, of those outside
    beyond: float  # how many those are


class Pass(NamedTuple):
    sums: Sums
    smaller: float  # the observations whose residual is under the median
    band: Band


class Huber(NamedTuple):
    coef: Array
    scale: float
    sums: Sums  # of all the rows, about `coef`


class Problem(NamedTuple):
    """Rows in memory, and sums for the rest. Its coefficients are steps from the centre of those sums."""

    rows: Rows
    rest: Sums
    median_counts: Array
    half: float  # how much of those counts is under the median
    nudges: Array | float = 1.0

    def median(self, step: Array) -> float:
        return middle(np.abs(self.rows.residuals(step)) * self.nudges, self.median_counts, self.half)

    def sums(self, step: Array, edge: float) -> Sums:
        rest, moved = self.rest, self.rest.inside @ step
        rest = rest._replace(errors=rest.errors - moved, squares=rest.squares + step @ (moved - 2 * rest.errors))
        return added(rest, _sums(self.rows, self.rows.residuals(step), edge))

    def local(self, edge: float, step: Array) -> Local:
        rows, rest, residuals = self.rows, self.rest, self.rows.residuals(step)
        clipped = residuals.clip(-edge, edge)
        outside = np.flatnonzero(clipped != residuals)
        pull = rest.errors + edge * rest.outside
        # Each row's loss is taken from what it was at the centre, or one wild row's would drown every change.
        before = rows.y.clip(-edge, edge)
        change = (clipped - before) * (rows.y - (clipped + before) / 2) - clipped * (step @ rows.x)
        loss = rows.counts @ change + step @ (rest.inside @ step / 2 - pull) + edge**2 * self.half
        curvature = rest.inside + rows.products(rows.counts * (clipped == residuals))
        far = rows.take(outside)
        reweighted = curvature + far.products(far.counts * edge / np.abs(residuals[outside]))
        return Local(loss, rows.x @ (rows.counts * clipped) + pull - rest.inside @ step, curvature, reweighted)


def weights_of(residuals: Array, scale: float) -> Array:
    return EDGE * scale / np.maximum(np.abs(residuals), EDGE * scale)


def fit_huber(table: Table) -> Huber:
    known, terms = table.sample, len(table.sample.x)
    coef = fair_start(known)
    nothing = Sums(np.zeros((terms, terms)), np.zeros(terms), 0.0, np.zeros(terms), 0.0)
    problem = Problem(known._replace(y=known.residuals(coef)), nothing, known.counts, known.counts.sum() / 2)
    tolerance = TOLERANCE if table.stream is None else 1e-2
    step, median = _solved(problem, problem.median(np.zeros(terms)), table.resolution, tolerance)
    coef = coef + step

    passes, exact = 0, table.stream is None
    while not exact:
        if passes == MOST_PASSES:
            raise not_converged("Huber fit")
        earlier = max(median, table.resolution)
        distance = _gaps(np.abs(known.residuals(coef)), earlier) / (lengths(known) + 1)
        found = table.sum(partial(_pass, coef, earlier, net_for(table, known, distance, passes)))
        rows, stands_for = found.band.caught()
        known = rows._replace(counts=rows.counts * stands_for)
        problem = _problem(found, rows._replace(y=rows.residuals(coef)), stands_for, earlier, table.observations)
        step, median = _solved(problem, earlier, table.resolution, TOLERANCE)
        moved = max(float(np.linalg.norm(step)), EDGE_PER_MEDIAN * abs(median - earlier))
        exact = moved < max(found.band.radius, 1e-3 * NUDGE * median, 1e-3 * table.resolution)
        exact |= median == 0 and earlier == table.resolution
        coef, passes = coef + step, passes + 1
    return Huber(coef, median / MEDIAN_SIZE, problem.sums(step, max(EDGE_PER_MEDIAN * median, table.resolution)))


def _sums(rows: Rows, residuals: Array, edge: float) -> Sums:
    inside = rows.counts * (np.abs(residuals) <= edge)
    outside, errors = rows.counts - inside, inside * residuals
    signed = rows.x @ (outside * np.sign(residuals))
    return Sums(rows.products(inside), rows.x @ errors, errors @ residuals, signed, outside.sum())


def _gaps(sizes: Array, median: float) -> Array:
    return np.minimum(np.abs(sizes - median), np.abs(sizes - EDGE_PER_MEDIAN * median))


def _nudges(rows: Rows) -> Array:
    return 1 + NUDGE * jitter(rows)


def _pass(coef: Array, median: float, net: Net, rows: Rows) -> Pass:
    residuals = rows.residuals(coef)
    sizes = np.abs(residuals) * _nudges(rows)
    band = band_of(rows, _gaps(sizes, median), lengths(rows) + 1, net)  # the edge moves too, by at most 1
    return Pass(_sums(rows, residuals, EDGE_PER_MEDIAN * median), float(rows.counts @ (sizes < median)), band)


def _problem(found: Pass, rows: Rows, stands_for: Array, median: float, observations: float) -> Problem:
    """The band's rows are taken out of the sums. One inside stands only for itself, which keeps the rest a bowl."""
    edge, all_counts, nudges = EDGE_PER_MEDIAN * median, rows.counts * stands_for, _nudges(rows)
    rows = rows._replace(counts=np.where(np.abs(rows.y) <= edge, rows.counts, all_counts))
    rest = added(found.sums, _sums(rows._replace(counts=-rows.counts), rows.y, edge))
    unseen = found.smaller - all_counts @ (np.abs(rows.y) * nudges < median)
    return Problem(rows, rest, all_counts, observations / 2 - unseen, nudges)


def _solved(problem: Problem, median: float, resolution: float, tolerance: float) -> tuple[Array, float]:
    """The step, and the median that gives itself back when the rows are fitted with it. That may be 0."""
    step = np.zeros(len(problem.rest.errors))
    low, high = 0.0, np.inf
    last: tuple[float, float] | None = None
    for _ in range(MOST_SCALES):
        median = max(median, resolution / 2)
        close = max(max(1e-9, tolerance) * median, 1e-3 * resolution, 1e-14 * float(np.linalg.norm(step)))
        found = minimise(partial(problem.local, EDGE_PER_MEDIAN * median), step, close, LEAST_CAUTION)
        if found is None:
            break
        step = found
        excess = problem.median(step) - median
        if median <= resolution and median + excess <= resolution:
            return step, 0.0
        low, high = (median, high) if excess > 0 else (low, median)
        if min(abs(excess), high - low) <= max(tolerance * median, 1e-4 * resolution):
            return step, median
        # The secant through the last two tries is exact once no row changes side between them.
        slope = (excess - last[1]) / (median - last[0]) if last else -1.0
        last = (median, excess)
        guess = median - excess / slope if slope < 0 else median * (2 if excess > 0 else 0.5)
        guess = min(max(guess, median / 16), median * 16)
        median = guess if low < guess < high else (low + high) / 2
    raise not_converged("Huber fit")
