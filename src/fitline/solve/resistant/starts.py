"""Where to start the S fit, whose loss has many hollows: the search of Salibian-Barrera and Yohai (2006).

A fit through a few rows, drawn at random, is good if none of them is wild. Hundreds are tried side by side, each is
improved a little, and those with the smallest robust scale go on.
"""

from __future__ import annotations

import numpy as np

from fitline.doubled import Array
from fitline.solve.resistant.band import lengths
from fitline.solve.resistant.rows import Rows, typical_size
from fitline.solve.resistant.simplex import median_fit
from fitline.summary.folds import scrambled

S_REACH = 1.54764  # in scales: with normal errors, the mean loss is then a half at their standard deviation
TRIES, MOST_ROWS, ROWS_PER_TERM = 1000, 400, 12
FINALISTS = 4
MOST_WORK = 2e9  # tries times rows times the square of the terms


def closeness(residuals: Array, reach: Array | float) -> Array:
    """1 on the fit, and 0 from `reach` on. A row's bisquare weight is its square, and its loss is 1 less its cube."""
    near = residuals * (1 / reach)
    np.square(near.clip(-1, 1, out=near), out=near)
    return np.subtract(1, near, out=near)


def best_starts(rows: Rows, resolution: float, tries: int = TRIES, kept: int = FINALISTS) -> list[tuple[Array, float]]:
    """Coefficients and scales, for a few of the most promising."""
    terms = len(rows.x)
    few = _thinned(rows, MOST_ROWS + ROWS_PER_TERM * terms)
    anchor, count = _anchor(few), len(few.y)
    tries = int(np.clip(MOST_WORK / (count * terms**2), min(tries, 10), tries))
    # Where the drawn rows leave a coefficient open, as they do for a rare label, it stays at the anchor.
    drawn = np.argpartition(scrambled(np.arange(tries * count), 3).reshape(tries, count), terms - 1)[:, :terms]
    x, left = few.x.T[drawn], few.residuals(anchor)[drawn]
    coefs = anchor + _solved(x.transpose(0, 2, 1) @ x, np.einsum("tij,ti->tj", x, left))
    for survivors in (max(tries // 10, kept), kept):
        coefs, scales = _improved(few, coefs, resolution, steps=1 if len(coefs) == tries else 4)
        best = np.argsort(scales, kind="stable")[:survivors]
        coefs, scales = coefs[best], scales[best]
    coefs = np.vstack([coefs, anchor])
    return list(zip(coefs, _scales(rows, rows.y - coefs @ rows.x, resolution, 12).tolist(), strict=True))


def settled(rows: Rows, coef: Array, scale: float) -> Array:
    """A start may leave every row of a rare label without weight, and so with no way back. This moves it among them."""
    near = closeness(rows.residuals(coef), S_REACH * scale) > 0
    sizes = np.linalg.eigvalsh(rows.products(rows.counts * near))
    if sizes[0] > 1e-10 * sizes[-1]:
        return coef
    return _anchor(rows._replace(counts=rows.counts * np.where(near, 1, 1e-4)))


def _anchor(rows: Rows) -> Array:
    """The fit of least absolute errors, with less say for rows whose features are far out."""
    size = lengths(rows)
    return median_fit(rows._replace(counts=rows.counts / np.maximum(size / typical_size(size), 1) ** 2))


def _thinned(rows: Rows, count: int) -> Rows:
    """A draw that depends only on what the rows hold, not on their order. Rare kinds of row have a better chance."""
    rows = rows.take(np.lexsort((np.round(rows.x.sum(axis=0), 6), rows.y)))
    if len(rows.y) <= count:
        return rows
    shares = rows.counts / rows.counts.sum()
    leverage = np.minimum(shares * lengths(rows) ** 2, 0.25)
    chance = np.minimum(count * (shares + leverage / leverage.sum()) / 2, 1)
    chosen = np.flatnonzero(scrambled(np.arange(len(chance)), 4) < chance)
    return rows._replace(counts=rows.counts / chance).take(chosen)


def _improved(rows: Rows, coefs: Array, resolution: float, steps: int) -> tuple[Array, Array]:
    """Steps of reweighted least squares, for every try at once. Also gives their scales."""
    residuals = rows.y - coefs @ rows.x
    for _ in range(steps):
        weights = closeness(residuals, S_REACH * _scales(rows, residuals, resolution, 1)[:, None]) ** 2 * rows.counts
        coefs = coefs + _solved(_each_product(rows, weights), (weights * residuals) @ rows.x.T)
        residuals = rows.y - coefs @ rows.x
    return coefs, _scales(rows, residuals, resolution, 2 * steps + 1)


def _each_product(rows: Rows, weights: Array) -> Array:
    """X'WX for each row of weights."""
    terms = len(rows.x)
    if terms > len(weights) or terms > 40:
        return np.array([rows.products(each) for each in weights])
    pairs = (rows.x[:, None] * rows.x).reshape(terms * terms, -1)
    return (weights @ pairs.T).reshape(-1, terms, terms)


def _scales(rows: Rows, residuals: Array, resolution: float, steps: int) -> Array:
    """For each row of residuals, steps toward the scale at which their losses make half of the degrees of freedom."""
    total, terms = rows.counts.sum(), len(rows.x)
    place = min((len(rows.y) + terms) // 2, len(rows.y) - 1)
    scales = np.maximum(np.partition(np.abs(residuals), place)[:, place] / 0.6745, resolution)
    for _ in range(steps):
        near = closeness(residuals, S_REACH * scales[:, None])
        losses = total - (near * near * near) @ rows.counts
        scales = np.maximum(scales * np.maximum(losses, 0) / (max(total - terms, 1) / 2), resolution)
    return scales


def _solved(matrices: Array, vectors: Array) -> Array:
    """A touch of ridge keeps each system solvable, and leaves at 0 whatever it does not settle."""
    ridged = matrices * (1 + 1e-10 * np.eye(vectors.shape[1])) + 1e-100 * np.eye(vectors.shape[1])
    return np.linalg.solve(ridged, vectors[..., None])[..., 0]
