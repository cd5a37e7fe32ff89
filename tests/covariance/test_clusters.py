import tracemalloc

import numpy as np
import pytest
from panels import PANEL, fixest_cases

import fitline


@pytest.mark.parametrize("case", fixest_cases(lambda formula: "|" not in formula), ids=str)
def test_clusters_on_several_columns_agree_with_fixest(case):
    case.check(case.fit())


def test_a_covariance_that_is_not_positive_is_repaired_and_said_to_be():
    model = fitline.fit(PANEL, "y ~ x + p + q", cluster="industry,size")
    assert model.repaired and "not positive" in str(model)
    assert np.linalg.eigvalsh(model.cov)[0] > -1e-15
    assert "not positive" not in str(fitline.fit(PANEL, "y ~ x + p", cluster="firm,year"))


@pytest.mark.parametrize("cluster", [("firm", "year"), ["year", "firm"], ("firm,year", "firm")])
def test_every_way_to_name_two_columns_uses_both(cluster):
    model = fitline.fit(PANEL, "y ~ x", cluster=cluster)
    assert model.clusters_by == {"firm": 48, "year": 9}
    assert model.stderr == pytest.approx(fitline.fit(PANEL, "y ~ x", cluster="firm,year").stderr, rel=1e-12)


def test_folds_cannot_keep_two_columns_of_clusters_whole():
    with pytest.raises(fitline.FitlineError, match="--folds and a --cluster of several"):
        fitline.fit(PANEL, "y ~ x", cluster="firm,year", folds=3)


def test_two_spellings_of_a_cluster_are_one_cluster():
    random = np.random.default_rng(0)
    data = {"x": random.normal(size=90), "y": random.normal(size=90), "t": np.arange(90) % 5}
    clean = [("north", "south", "east")[row % 3] for row in range(90)]
    typed = [label.title() if row % 11 == 0 else label for row, label in enumerate(clean)]
    one, other = (fitline.fit(data | {"g": labels}, "y ~ x", cluster="g,t") for labels in (clean, typed))
    assert other.stderr == pytest.approx(one.stderr, rel=1e-12)


@pytest.mark.parametrize("cluster", ["a", "a,b"])
def test_many_labels_with_many_clusters_match_the_dense_sum_in_little_memory(cluster):
    random, rows, labels = np.random.default_rng(1), 40_000, 150
    data = {name: random.integers(0, count, rows) for name, count in {"g": labels, "a": 30_000, "b": 900}.items()}
    data |= {"x": random.normal(size=rows), "y": random.normal(size=rows)}
    fitline.fit(data, "y ~ x + C(g)", cluster=cluster)  # whatever is loaded on first use is not the fit's memory
    tracemalloc.start()
    model = fitline.fit(data, "y ~ x + C(g)", cluster=cluster)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.8 * 8 * labels * len(set(data["a"]))

    X = np.column_stack([np.ones(rows), data["x"], np.eye(labels)[data["g"], 1:]])
    bread = np.linalg.inv(X.T @ X)
    moves = (X @ bread[1]) * (data["y"] - X @ (bread @ X.T @ data["y"]))
    ways = [(1, data["a"]), (1, data["b"]), (-1, data["a"] * 900 + data["b"])][: 1 if cluster == "a" else 3]
    variance = sum(sign * np.sum(np.bincount(np.unique(g, return_inverse=True)[1], moves) ** 2) for sign, g in ways)
    fewest = model.clusters
    assert model.stderr[1] ** 2 == pytest.approx(variance * fewest / (fewest - 1) * (rows - 1) / (rows - 151), rel=1e-9)
