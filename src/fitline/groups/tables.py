"""The groups' fits as plain tables, and the test of whether they differ."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from fitline.doubled import Array
from fitline.groups.record import Grouped
from fitline.inference.distributions import f_tail, t_multiplier, t_tail
from fitline.result import Result

FEWEST_DF = 10  # a group with fewer cannot be judged by errors of its own


class Terms(NamedTuple):
    """Groups by the terms that any has. NaN where a group lacks the term, or has it aliased."""

    names: list[str]
    estimate: Array
    stderr: Array
    df: Array  # of each group's tests

    def reach(self, level: float) -> Array:
        """How far the intervals go on each side."""
        distinct, place = np.unique(self.df, return_inverse=True)
        return self.stderr * np.array([t_multiplier(level, df) for df in distinct.tolist()])[place, None]


def terms_of(grouped: Grouped) -> Terms:
    distinct = dict.fromkeys(tuple(fit.names) for fit in (grouped.first, *grouped.others.values()))
    names = dict.fromkeys(name for each in sorted(distinct, key=len, reverse=True) for name in each)
    place = {name: place for place, name in enumerate(names)}
    estimate, stderr = np.full((2, len(grouped), len(place)), np.nan)
    if grouped.stack is not None:
        estimate[grouped.stacked], stderr[grouped.stacked] = grouped.stack.coef_and_stderr()
    for group, fit in grouped.others.items():
        columns = [place[name] for name in fit.names]
        estimate[group, columns], stderr[group, columns] = fit.coef, fit.stderr
        estimate[group, [place[name] for name in fit.aliased]] = np.nan
    known = np.flatnonzero(~np.isnan(estimate).all(axis=0))
    df = grouped.gathered(lambda stack: stack.df_tests, lambda fit: fit.df_tests)
    return Terms([list(place)[term] for term in known], estimate[:, known], stderr[:, known], df)


def long_table(grouped: Grouped) -> dict[str, Any]:
    """A row for each term of each group."""
    terms = terms_of(grouped)
    group, term = np.nonzero(~np.isnan(terms.estimate))
    estimate, stderr, reach = (part[group, term] for part in (*terms[1:3], terms.reach(grouped.first.level)))
    t = estimate / np.where(stderr > 0, stderr, np.nan)
    columns = {"name": np.array(terms.names, object)[term], "estimate": estimate, "stderr": stderr, "t": t}
    columns |= {"p": t_tail(t, terms.df[group]), "low": estimate - reach, "high": estimate + reach}
    columns |= {"rows": grouped.rows[group], "r2": r2_of(grouped)[group]}
    labels = {
        f"{name} (group)" if name in columns else name: np.array(labels, object)[group]
        for name, labels in grouped.groups.as_columns().items()
    }
    return labels | columns


def r2_of(grouped: Grouped) -> Array:
    return grouped.gathered(lambda stack: stack.r2, lambda fit: fit.r2)


class Difference(NamedTuple):
    """A test that some coefficients are the same in every group."""

    what: str
    groups: int  # those that it compares
    f: float
    df: int
    p: float


class _Fits(NamedTuple):
    """Those that can be compared, about one origin. Each covariance is root @ root.T, or that times sigma squared."""

    coef: Array
    root: Array
    squared_error: Array
    df: Array


def differences(grouped: Grouped) -> list[Difference]:
    """Of all the terms, and then of the slopes alone. Only groups that have the same terms, none aliased, take part."""
    first = grouped.first
    if not first.has_errors or not len(first.coef):
        return []
    classical = first.method.least_squares and first.sandwich is None
    fits = _comparable(grouped, classical)
    tests = []
    for what, start in {"terms": 0, "slopes": first.design.intercept}.items():
        if len(fits.df) > 1 and start < fits.coef.shape[1] and (what == "terms" or start):
            tests.append(_tested(what, fits._replace(coef=fits.coef[:, start:], root=fits.root[:, start:]), classical))
    return [test for test in tests if np.isfinite(test.f)]


def _tested(what: str, fits: _Fits, classical: bool) -> Difference:
    """How far each group is from the best common coefficients, measured by its own covariance."""
    count, size = fits.coef.shape
    whiten = np.linalg.inv(np.linalg.qr(fits.root.mT).R.mT)
    goals = (whiten @ (fits.coef - fits.coef[0])[:, :, None])[:, :, 0]
    basis = np.linalg.qr(whiten.reshape(-1, size)).Q
    distances = ((goals - (basis @ (goals.ravel() @ basis)).reshape(count, size)) ** 2).sum(axis=1)
    df = (count - 1) * size
    with np.errstate(all="ignore"):
        if classical:  # Chow's test, which is that of an interaction with the groups
            f = distances.sum() / df / (fits.squared_error.sum() / fits.df.sum())
            return Difference(what, count, float(f), df, f_tail(f, df, fits.df.sum()))
        # Each group's errors are its own estimate, so its distance is first put on the scale of a known covariance.
        from scipy.special import chdtrc, chdtri, fdtrc

        total = chdtri(size, fdtrc(size, fits.df, distances / size).clip(min=1e-300)).sum()
    return Difference(what, count, float(total / df), df, float(chdtrc(df, total)))


def _comparable(grouped: Grouped, classical: bool) -> _Fits:
    others = [fit for fit in grouped.others.values() if not fit.aliased]
    usual = max(kinds := Counter(map(_identity, others)), key=kinds.__getitem__, default=None)
    parts = [_parts_of(fit) for fit in others if _identity(fit) == usual]
    if (stack := grouped.stack) is not None:
        whole = stack[stack.estimable.all(axis=1)]
        spread = whole.spread(np.broadcast_to(np.eye(whole.root.shape[1]), whole.root.shape))
        parts.append((whole.origin, whole.local, whole.root, spread, whole.squared_error, whole.df_tests))
    if not parts:
        return _Fits(np.zeros((0, 0)), *np.zeros((3, 0)))
    origin, coef, root, spread, squared_error, df = (np.concatenate(part) for part in zip(*parts, strict=True))
    move = origin - origin[:1]
    coef[:, 0] -= np.einsum("gi,gi->g", move, coef)
    root[:, 0] -= np.einsum("gi,gij->gj", move, root)
    if classical:
        return _Fits(coef, root, squared_error, np.nan_to_num(df))
    variances, axes = np.linalg.eigh(np.nan_to_num(spread))
    usable = (df >= FEWEST_DF) & (variances[:, 0] > 1e-12 * variances[:, -1])
    root = root[usable] @ (axes[usable] * np.sqrt(variances[usable])[:, None, :])
    return _Fits(coef[usable], root, squared_error[usable], df[usable])


def _identity(fit: Result) -> tuple[object, ...]:
    """Two fits' coefficients mean the same only if they share their labels and what their formula learned."""
    return (*fit.names, *(factor.code for factor in fit.design.factors), *fit.encoding.levels.values())


def _parts_of(fit: Result) -> tuple[Array, ...]:
    solution = fit.solution
    assert solution.root is not None
    parts = (solution.origin, solution.local, solution.root, fit.spread(np.eye(fit.rank)))
    return tuple(np.array([part]) for part in (*parts, solution.squared_error, fit.df_tests))
