import dask.dataframe as dd
import pandas as pd
import pytest

import fitline

FORMULA = "y ~ spline(a, 4) + scale(b) + I(g == 'q' or w > 900) + offset(site)"


def test_threads_a_cluster_and_a_frame_learn_and_derive_alike(data, columns, client):
    frame, options = pd.DataFrame(columns), {"weights": "1 / sqrt(w)", "errors": "hc1"}
    expected = fitline.fit(frame[::-1], FORMULA, **options)
    for rows, scheduler in [(data, None), (data, client), (dd.from_pandas(frame, npartitions=3), client)]:
        model = fitline.fit(rows, FORMULA, scheduler=scheduler, **options)
        assert [*model.coef, *model.stderr] == pytest.approx([*expected.coef, *expected.stderr], rel=1e-9)
        assert model.predict(rows, scheduler=scheduler) == pytest.approx(expected.predict(frame), rel=1e-9)


def test_knots_are_learned_from_the_rows_that_are_kept(data, columns):
    frame = pd.DataFrame(columns)
    kept = fitline.fit(data, FORMULA, where="a > 600")
    assert kept.coef == pytest.approx(fitline.fit(frame[frame.a > 600], FORMULA).coef, rel=1e-9)
