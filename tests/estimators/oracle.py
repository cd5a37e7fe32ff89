"""Right answers for penalised fits, from the raw rows."""

from fractions import Fraction

import numpy as np
from rational import exact_fit

B_X, B_Y = np.arange(1.0, 6)[:, None], np.array([2.0, 4, 5, 4, 5])


def sample(rows=60, columns=6, seed=0, targets=None):
    """Correlated features with offsets and unequal spreads; a target that needs only some of them; and weights."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(rows, columns)) + 0.6 * random.normal(size=(rows, 1))
    slopes = random.uniform(-2, 2, (columns, targets or 1)) * (np.arange(columns) % 3 < 2)[:, None]
    target = 3 + features @ slopes + random.normal(size=(rows, targets or 1))
    features = features * random.uniform(0.5, 4, columns) + random.uniform(-5, 5, columns)
    return features, target if targets else target[:, 0], random.uniform(0.2, 3, rows)


def exact_ridge(features, target, penalties, weights=None, intercept=True):
    """In rationals: each slope gains a row that asks it to be 0, whose weight is its penalty."""
    rows, columns = features.shape
    design = np.vstack([features, np.eye(columns)])
    constant = [np.r_[np.ones(rows), np.zeros(columns)]] * intercept
    weights = np.r_[np.ones(rows) if weights is None else weights, np.broadcast_to(penalties, columns)]
    return exact_fit([*constant, *design.T], np.r_[target, np.zeros(columns)], weights, intercept=False).coef


def shortest_fit(features, target, intercept=True):
    """The minimum-norm answer is ridge's limit. The data must be exactly rank-deficient."""
    return exact_ridge(features, target, float(Fraction(1, 2**200)), intercept=intercept)


def assert_optimal(features, target, coef, alpha, l1_ratio, weights=None, intercept=True, positive=False):
    """The conditions that hold at the elastic net's minimum and nowhere else. `coef` has the intercept first."""
    weights = np.ones(len(target)) if weights is None else weights
    share, slopes = weights / weights.sum(), coef[intercept:]
    residuals = target - features @ slopes - (coef[0] if intercept else 0)
    centred = features - intercept * (share @ features)
    size = np.sqrt(share @ (target - intercept * (share @ target)) ** 2)
    slack = 1e-10 * size * np.sqrt(share @ centred**2) + 1e-14
    downhill = (share * residuals) @ centred - alpha * (1 - l1_ratio) * slopes
    limit, moving = alpha * l1_ratio, slopes != 0
    assert not intercept or abs(share @ residuals) <= 1e-10 * size
    assert (np.abs(downhill - limit * np.sign(slopes)) <= slack)[moving].all()
    assert ((downhill if positive else np.abs(downhill)) <= limit + slack)[~moving].all()
    assert not positive or (slopes >= 0).all()


def parameters(estimator):
    return np.r_[estimator.intercept_, estimator.coef_] if estimator.fit_intercept else estimator.coef_


def exact_lasso(features, target, alpha, signs):
    """In rationals: the lasso's parameters, given their signs. Fails unless those are the signs of the minimum."""
    rows = np.array([[Fraction(cell) for cell in (1, *row)] for row in np.column_stack([features, target]).tolist()])
    signs, limit = np.r_[0, signs].astype(int), Fraction(alpha) * len(rows)
    table = rows[:, :-1].T @ rows
    table[:, -1] -= [limit * sign for sign in signs.tolist()]
    moving = np.r_[True, signs[1:] != 0]
    for pivot in np.flatnonzero(moving):
        table[pivot] /= table[pivot, pivot]
        for other in set(range(len(table))) - {pivot}:
            table[other] -= table[other, pivot] * table[pivot]
    assert all(abs(downhill) <= limit for downhill in table[~moving, -1])
    coef = np.where(moving, table[:, -1], 0).astype(float)
    assert (np.sign(coef[1:]) == signs[1:]).all()
    return coef
