"""Cross-validation finds a penalty that is weak enough, however precise the data."""

import numpy as np
import pytest
from pytest import approx

import fitline


@pytest.mark.parametrize("noise", [1e-5, 1e-7])
@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_the_penalty_is_not_the_cause_of_the_error(kind, noise):
    random = np.random.default_rng(0)
    x, z, error = random.normal(size=(3, 400))
    model = fitline.fit({"x": x, "z": z, "y": 2 * x - z + noise * error}, "y ~ x + z", **{kind: "cv"})
    assert model.cv.rmse == approx(noise, rel=0.15)


@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_epoch_nanoseconds_keep_their_noise(kind):
    random = np.random.default_rng(0)
    sent = 1_700_000_000_000_000_000 + random.integers(0, 10**9, 400)
    noise = random.integers(-5, 6, 400)
    data = {"sent": sent, "got": sent + noise}
    model = fitline.fit(data, "got ~ sent", **{kind: "cv"})
    assert [np.sqrt(2 * model.cost), model.cv.rmse, model.score(data).rmse] == approx([noise.std()] * 3, rel=0.02)
