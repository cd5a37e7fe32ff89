import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from rational import B

import fitline


def test_the_houses_through_the_origin(reference):
    model = fitline.grid(reference / "course/house_dataset1.csv", ranges={"Size": (0, 1000, 1)}, fix={"Intercept": 0})
    assert model.coef.tolist() == [0, 165]
    assert model.grid.exact_coef == approx([0, 165.3832179])
    assert "grid-edge" not in [finding.code for finding in model.findings]


@given(st.integers(0, 10**6))
def test_it_finds_what_trying_every_point_finds(seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(1, 1, (20, 2)), random.normal(size=20)
    ranges = {name: (-random.integers(1, 9) / 4, random.integers(1, 9) / 4, 0.25) for name in ("Intercept", "x1", "x2")}
    points = np.array(list(itertools.product(*(np.arange(*span) for span in ranges.values()))))
    costs = np.mean((points[:, :1] + points[:, 1:] @ x.T - y) ** 2, axis=1) / 2
    model = fitline.grid(x, y, ranges=ranges)
    assert (model.coef.tolist(), model.grid.points) == (points[costs.argmin()].tolist(), len(points))
    assert model.cost == approx(costs.min(), rel=1e-12)


def test_the_stop_is_left_out_and_the_border_is_reported():
    model = fitline.grid(B, ranges="x=0:0.4:0.1", fix="Intercept=2.2")
    assert model.coef.tolist() == [2.2, 0.3]
    assert model.findings[0].code == "grid-edge"


def test_a_thousand_million_points_take_little_memory():
    tracemalloc.start()
    model = fitline.grid(
        {**B, "z": [0, 1, 0, 0, 1]}, "y ~ x + z", ranges=dict.fromkeys(("Intercept", "x", "z"), (-5, 5, 0.01))
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (model.grid.points, peak < 30e6) == (10**9, True)
    assert model.coef == approx(model.grid.exact_coef, abs=0.02)


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        (["x=5:1:1", "Intercept=0:1:1"], "is empty"),
        (["x=0:1:0", "Intercept=0:1:1"], "not 0"),
        (["x=0:1:1e-9", "Intercept=0:2:1"], "1,000,000,000 points"),
        (["x=0:1:1e-300", "Intercept=0:2:1"], "1,000,000,000 points"),
        (["x=0:1:1"], "no values for Intercept"),
        (["x=0:1"], "a start, a stop and a step"),
        (["slope=0:1:1"], 'no parameter "slope"'),
    ],
)
def test_a_wrong_grid_is_explained(ranges, message):
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.grid(B, ranges=ranges)
