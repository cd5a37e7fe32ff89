"""Large whole numbers carry no rounding, with absorbed effects and instruments as without."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fitline


@pytest.mark.parametrize("epoch", [1_700_000_000_000_000, 1_700_000_000_000_000_000])
@pytest.mark.parametrize("formula", ["got ~ sent | link", "got ~ sent | link + day", "got ~ C(link) | sent ~ queued"])
@pytest.mark.parametrize("options", [{}, {"cluster": "link"}])
def test_an_epoch_changes_neither_the_noise_nor_the_errors(epoch, formula, options):
    random = np.random.default_rng(0)
    sent, link = random.integers(0, 10**10, 500), random.integers(0, 20, 500)
    times = {"sent": sent, "got": sent + 50 * link + random.integers(-5, 6, 500)}
    small = pd.DataFrame({**times, "queued": sent - random.integers(0, 10**8, 500), "link": link, "day": sent % 3})
    large = small.assign(**{name: column + epoch for name, column in times.items()})
    found, wanted = (fitline.fit(data, formula, **options) for data in (large, small))
    assert found.sigma == approx(np.sqrt(10), rel=0.1)
    assert found.sigma == approx(wanted.sigma, rel=1e-4)
    assert found.term("sent").stderr == approx(wanted.term("sent").stderr, rel=1e-3)
