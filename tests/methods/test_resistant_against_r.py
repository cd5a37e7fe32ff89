"""R's answers are in fixtures/resistant.tsv. The larger table is fitted by passes, and the smaller in memory."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtri

import fitline

LINES = (Path(__file__).parents[1] / "fixtures" / "resistant.tsv").read_text().splitlines()
ANSWERS = {(case, what): np.array(values, float) for case, what, *values in (line.split("\t") for line in LINES)}
FORMULA = "y ~ x + z + g"
ROLES = {"plain": {}, "weights": {"weights": "w"}, "counts": {"counts": "n"}}


@cache
def rows(count):
    i = np.arange(1, count + 1)

    def share(k):
        return ((i * i * k + 7 * i) % 1000003 + 0.5) / 1000003

    x, z, firm = ndtri(share(7919)), 10 * share(104729), i % 23
    y = 1 + 2 * x - z + i % 3 + (1 + z / 10) * ndtri(share(32452)) + np.sin(firm) + 25 * (i % 13 == 0)
    labels = np.array(["a", "b", "c"])[i % 3]
    return {"x": x, "z": z, "g": labels, "w": 0.5 + 2 * share(15485), "n": i % 4 + 1, "firm": firm, "y": y}


@pytest.mark.parametrize("kind", ROLES)
@pytest.mark.parametrize("count", [150, 45_000])
@pytest.mark.parametrize("method", ["huber", "bisquare", 0.1373, 0.9031])
def test_estimates_and_errors_are_rs(method, count, kind):
    case = f"{method} {count} {kind}"
    options = ROLES[kind] | {"loss" if isinstance(method, str) else "quantile": method}
    model = fitline.fit(rows(count), FORMULA, **options)
    assert model.coef == pytest.approx(ANSWERS[case, "coef"], rel=1e-8)
    assert model.stderr == pytest.approx(ANSWERS[case, "stderr"], rel=1e-6)
    if (case, "scale") in ANSWERS:
        assert model.scale == pytest.approx(ANSWERS[case, "scale"][0], rel=1e-8)
    for what, more in (("clustered", {"cluster": "firm"}), ("hc0", {"errors": "hc0"})):
        if (case, what) in ANSWERS:
            stderr = fitline.fit(rows(count), FORMULA, **options, **more).stderr
            assert stderr == pytest.approx(ANSWERS[case, what], rel=1e-6)
    if (case, "weight") in ANSWERS and kind != "counts":
        assert model.rows(rows(count))["weight"][:30] == pytest.approx(ANSWERS[case, "weight"], abs=1e-7)
