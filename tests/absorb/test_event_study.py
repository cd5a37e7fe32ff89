import numpy as np
import pandas as pd
import pytest

import fitline


@pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")
@pytest.mark.parametrize("terms", ["treated * C(year, ref=3)", "treated:C(year, ref=3)"])
def test_each_gap_is_measured_from_the_year_that_is_named(terms):
    firm, year = (each.ravel() for each in np.meshgrid(range(20), range(1, 7)))
    noise = np.random.default_rng(0).normal(size=len(firm))
    data = pd.DataFrame({"firm": firm, "year": year, "treated": firm % 2, "y": (firm % 2) * year + noise})
    means = data.pivot_table("y", "year", "treated")
    gaps = means[1] - means[0]
    model = fitline.fit(data, f"y ~ {terms} | firm + year")
    assert [term["estimate"] for term in model.terms] == pytest.approx((gaps.drop(3) - gaps[3]).tolist())
