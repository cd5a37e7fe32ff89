import numpy as np
import pytest

import fitline
from fitline.design.row_sums import row_sums


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ 0 + ."])
def test_a_large_array_is_predicted_by_machine_code_to_the_same_numbers(monkeypatch, formula):
    x = np.random.default_rng(0).normal(1e3, 1, (200_003, 4))
    model = fitline.fit(x[:99], formula, y=x[:99] @ [1, 2, 3, 4] + np.arange(99))
    x[77, 2] = np.nan
    monkeypatch.setattr(row_sums, "plain", lambda *given, plain=row_sums.plain: len(given[0]) > 7 or plain(*given))
    expected = x @ model.coef[-4:] + (model.coef[0] if len(model.coef) == 5 else 0)
    np.testing.assert_allclose(model.predict(x), expected, rtol=1e-12)
