import copy
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from rational import B

import fitline

FRAME = pd.DataFrame(B)
X, Y = FRAME[["x"]], FRAME["y"]


@pytest.mark.parametrize(
    ("arguments", "options", "name"),
    [
        ((B["x"], B["y"]), {}, "x1"),
        ((X.to_numpy(object), Y.to_numpy(object)), {}, "x1"),
        ((X.to_numpy(), "y ~ x1"), {"y": Y}, "x1"),
        ((FRAME["x"], Y), {}, "x"),
        ((pl.Series("x", B["x"]), B["y"]), {}, "x"),
        ((X.set_axis([0], axis=1), Y.to_numpy()), {}, "0"),
        ((X.convert_dtypes(), Y.convert_dtypes()), {}, "x"),
        ((X, Y.set_axis(range(10, 15))), {}, "x"),
        ((FRAME.to_records(index=False),), {}, "x"),
        ((FRAME.to_numpy(),), {"names": np.array(["a", "b"])}, "a"),
        ((FRAME,), {"names": pd.Index(["a", "b"]), "missing": np.array([-1, -2])}, "a"),
        ((FRAME,), {"missing": np.int64(9), "folds": np.int64(2), "level": np.float32(0.5)}, "x"),
    ],
)
def test_the_forms_that_data_and_options_come_in(arguments, options, name):
    model = fitline.fit(*arguments, **options)
    assert (model.names, model.coef) == (["Intercept", name], approx([2.2, 0.6]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fitline.fit(X, Y.sort_values(ascending=False)), "another order"),
        (lambda: fitline.fit(FRAME, weights=Y[::-1]), "another order"),
        (lambda: fitline.fit(B).score(X, Y[::-1]), "another order"),
        (lambda: fitline.fit(B).score(X, FRAME), "2 columns"),
        (lambda: fitline.fit(X[:0], Y[:0]), "no rows"),
        (lambda: fitline.fit(FRAME, np.log(Y)), "predict itself"),
        (lambda: fitline.fit(X, Y, y=Y), "twice"),
        (lambda: fitline.fit("y ~ x", FRAME), "data comes first"),
        (lambda: fitline.fit(fitline.sample(), header=0), "True or False"),
        (lambda: fitline.fit(B, ridge=True), "--ridge takes"),
        (lambda: fitline.fit(B, ridge=np.ones(2)), "--ridge takes"),
        (lambda: fitline.fit(B, folds=np.ones(2)), "--folds takes"),
        (lambda: fitline.descend(B, start=[[0, 0], [1]]), "--start takes"),
        (lambda: fitline.fit(B).save(None), "name of a file"),
        (lambda: fitline.predict(fitline.fit(B), B, out=io.StringIO()), "open for bytes"),
    ],
)
def test_a_wrong_call_is_refused_with_its_reason(call, message):
    with pytest.raises(fitline.FitlineError, match=message):
        call()


def test_a_model_is_never_saved_over_its_data(tmp_path):
    houses = fitline.sample(tmp_path / "houses.csv")
    with pytest.raises(fitline.FitlineError, match="overwrite the input"):
        fitline.fit(houses).save(houses)
    assert houses.read_bytes() == fitline.sample().read_bytes()


@pytest.mark.parametrize("again", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_model_can_be_copied(again):
    model = fitline.fit(fitline.sample(), "price ~ size * district", folds=3)
    assert again(model).to_dict() == model.to_dict()
