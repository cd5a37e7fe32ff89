"""Seeded random panels against exact arithmetic."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import fitline
from fitline.absorb import solver


def graph(kind, random, workers, firms, years):
    """A row for each worker and year."""
    worker, year = np.repeat(np.arange(workers), years), np.tile(np.arange(years), workers)
    home = random.integers(0, firms, workers)[worker]
    moved = (random.random(workers) < 0.3)[worker] & (year >= random.integers(1, years, workers)[worker])
    firm = {
        "mixed": random.integers(0, firms, len(worker)),
        "ring": (worker + (year == years - 1) * (worker < firms)) % firms,
        "movers": (home + moved * random.integers(1, 3, workers)[worker]) % firms,
        "far movers": np.where(moved, random.integers(0, firms, workers)[worker], home),
        "islands": home // 3 * 3 + random.integers(0, 3, len(worker)),
    }[kind]
    return {"worker": worker, "firm": firm, "year": year}


def without_singletons(columns):
    kept = list(range(len(columns[0])))
    while True:
        counts = [Counter(column[kept].tolist()) for column in columns]
        rest = [row for row in kept if all(n[column[row]] > 1 for n, column in zip(counts, columns, strict=True))]
        if rest == kept:
            return kept
        kept = rest


def fit_with_dummies(absorbed, features, target, weights):
    """By elimination in fractions: the coefficients, their bread's diagonal, the squared error, and the rank."""
    dummies = [(column == level) * 1.0 for column in absorbed for level in np.unique(column)]
    table = np.array([[Fraction(value) for value in column.tolist()] for column in (*dummies, *features, target)])
    sums = (table * [Fraction(weight) for weight in weights.tolist()]) @ table.T
    rank = 0
    for j in range(len(table) - 1):
        if pivot := sums[j, j]:  # the sweep operator, which leaves minus the inverse where it has been
            row, rank = sums[j].copy(), rank + 1
            for i in np.flatnonzero(row):
                sums[i] -= row * (row[i] / pivot)
            sums[j] = sums[:, j] = row / pivot
            sums[j, j] = -1 / pivot
    slopes = slice(len(dummies), -1)
    return sums[slopes, -1].astype(float), -sums.diagonal()[slopes].astype(float), float(sums[-1, -1]), rank


@pytest.mark.parametrize("seed", range(24))
def test_small_panels_give_the_fit_with_dummies(seed):
    random = np.random.default_rng(seed)
    data = graph(["mixed", "ring", "movers", "islands"][seed % 4], random, 12, 6, 5)
    order = random.permutation(60)[: random.integers(48, 61)]
    data = {name: column[order] for name, column in data.items()}
    names = ["worker", "firm", "year"][: 1 + seed % 3]
    for name in ("a", "b", "y"):
        levels = sum(random.normal(size=20)[data[each]] for each in names) * 10.0 ** random.choice([0, 0, 4, 9])
        values = levels + random.normal(size=len(order)) + random.choice([0, 1e7])
        data[name] = values * 10.0 ** random.integers(-20, 20)
    data["w"] = 10.0 ** random.uniform(-3, 3, len(order)) if seed % 2 else np.ones(len(order))
    model = fitline.fit(data, f"y ~ a + b | {' + '.join(names)}", weights="w" if seed % 2 else None)

    kept = without_singletons([data[name] for name in names])
    rows = {name: column[kept] for name, column in data.items()}
    coef, bread, squares, rank = fit_with_dummies(
        [rows[n] for n in names], [rows["a"], rows["b"]], rows["y"], rows["w"]
    )
    stderr = np.sqrt(bread * squares / (len(kept) - rank))
    assert model.to_dict()["rows"] == {
        "used": len(kept),
        "dropped": 0,
        "excluded": 0,
        "singletons": len(order) - len(kept),
    }
    assert model.df_resid == len(kept) - rank
    assert (np.abs(model.coef - coef) <= 1e-9 * np.maximum(np.abs(coef), stderr)).all()
    assert model.stderr == pytest.approx(stderr, rel=1e-9)


def planted(kind, seed, workers, firms, size):
    """Rows come in pairs that differ by opposite amounts, so those amounts are exactly what the levels leave."""
    random = np.random.default_rng(seed)
    cells = graph(kind, random, workers, firms, 3)
    count = len(cells["worker"])
    own = random.integers(-1000, 1000, (3, count)) / 256
    own[2] += own[0] - own[1] / 2
    weights = 2.0 ** random.integers(-6, 6, count) if seed % 2 else np.ones(count)
    order = random.permutation(2 * count)
    data = {name: np.tile(column, 2)[order] for name, column in (cells | {"w": weights}).items()}
    for name, amounts in zip("aby", own, strict=True):
        levels = sum(random.integers(-size, size + 1, workers + 3)[data[each]] for each in cells)
        data[name] = np.concatenate([amounts, -amounts])[order] + levels + data["firm"] * size // firms * 8
    data["worker"] = data["worker"] * 7_919_000_003
    return data, np.linalg.lstsq((own[:2] * weights**0.5).T, own[2] * weights**0.5)[0]


@pytest.mark.parametrize("size", [3, 10**8])
@pytest.mark.parametrize(
    ("seed", "kind"), list(enumerate(["mixed", "ring", "movers", "far movers", "islands", "movers"]))
)
def test_large_panels_give_the_planted_answer_however_they_connect(seed, kind, size):
    data, coef = planted(kind, seed, 5000, 1500, size)
    model = fitline.fit(data, "y ~ a + b | worker + firm + year", weights="w" if seed % 2 else None)
    assert model.coef == pytest.approx(coef, rel=1e-10)
    for name in ("worker", "firm", "year"):  # the effects themselves are right too
        sums = np.bincount(np.unique(data[name], return_inverse=True)[1], model.rows(data)["residual"] * data["w"])
        assert np.abs(sums).max() < 1e-9 * size * data["w"].sum() ** 0.5


@pytest.mark.parametrize("workers", [40, 5000])
@pytest.mark.parametrize("kind", ["mixed", "ring"])
def test_what_the_levels_explain_gets_no_number(kind, workers):
    data, coef = planted(kind, 0, workers, workers // 4, 3)
    random = np.random.default_rng(1)
    data["born"] = random.normal(1970, 9, workers)[data["worker"] // 7_919_000_003]
    data["age"] = data["year"] * 0.1 - data["born"] + random.normal(size=workers)[data["firm"]]
    data["again"] = data["a"] * 0.3 + data["age"]
    model = fitline.fit(data, "y ~ born + a + age + b + again | worker + firm + year")
    assert model.aliased == ["born", "age", "again"]
    assert model.coef[[1, 3]] == pytest.approx(coef, rel=1e-10)


def test_a_fit_that_has_not_converged_is_an_error(monkeypatch):
    monkeypatch.setattr(solver, "MOST_STEPS", 2)
    with pytest.raises(fitline.FitlineError, match="did not converge"):
        fitline.fit(planted("ring", 0, 5000, 1500, 3)[0], "y ~ a + b | worker + firm")


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(["ring", "movers", "islands"])))
def test_levels_too_many_to_factorise_converge_in_few_steps(monkeypatch, seed, kind):
    monkeypatch.setattr(solver, "cost_of_factors", lambda _: (np.inf, np.inf))
    monkeypatch.setattr(solver, "MOST_STEPS", 600)
    data, coef = planted(kind, seed, 5000, 1500, 10**8)
    model = fitline.fit(data, "y ~ a + b | worker + firm + year", weights="w" if seed % 2 else None)
    assert model.coef == pytest.approx(coef, rel=1e-10)
