import numpy as np
import pytest

import fitline
from fitline.design.slopes import slopes
from fitline.design.values import evaluate
from fitline.formula.functions import FUNCTIONS
from fitline.sources.base import Batch

RANDOM = np.random.default_rng(0)
TABLE = {name: RANDOM.uniform(1, 3, 40) for name in "xzy"}
SMOOTH = [f"{name}(x * z)" for name, function in FUNCTIONS.items() if function.slope and not function.parts]


def moved(step):
    return Batch(40, TABLE | {"x": TABLE["x"] + step}, {}, "", 0, 0, list, str)


@pytest.mark.parametrize(
    "terms", [*SMOOTH, "spline(log(x), 4):z", "poly(x, 3) + z", "I(z / x / (1 - 2 * x) - -x^z + z^x)", "x:I(x > 2)"]
)
def test_a_slope_is_the_change_over_a_small_step(terms):
    products = fitline.fit(TABLE, f"y ~ {terms}").design.products
    changes = np.subtract(evaluate(products, moved(1e-6)), evaluate(products, moved(-1e-6))) / 2e-6
    np.testing.assert_allclose(slopes(products, "x", moved(0)), changes, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", [name for name, function in FUNCTIONS.items() if function.inverse])
def test_an_inverse_undoes_its_function(name):
    np.testing.assert_allclose(FUNCTIONS[name].inverse(FUNCTIONS[name].value(TABLE["x"])), TABLE["x"], rtol=1e-14)
