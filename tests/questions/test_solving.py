import numpy as np
import pandas as pd
import pytest

import fitline


@pytest.fixture(scope="module")
def standards():
    rng, x = np.random.default_rng(3), np.tile(np.linspace(1, 9, 10), 4)
    noise, batch = rng.normal(0, 0.2, 40), np.repeat(["one", "two"], 20)
    line = 5 + x * np.where(batch == "one", 2, 3) + noise
    return pd.DataFrame({"x": x, "batch": batch, "y": line, "arch": 20 - (x - 5) ** 2 + noise, "flat": noise, "w": x})


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x * batch", {}),
        ("log(y) ~ log(x) * batch", {}),
        ("y ~ spline(x, 3) * batch", {"errors": "hc3"}),
        ("y ~ I(1 / x) + batch + offset(x)", {}),
        ("y ~ x", {"by": "batch"}),
        ("y ~ x | batch", {}),
        ("y ~ x * batch", {"loss": "huber"}),
        ("y ~ x * batch", {"ridge": 0.01}),
    ],
)
def test_the_prediction_at_the_solution_is_the_target(standards, formula, options):
    model, rows = fitline.fit(standards, formula, **options), [{"y": 15, "batch": "one"}, {"y": 17, "batch": "two"}]
    found = fitline.predict(model, solve="x", at=rows)
    back = model.predict({"x": found.predicted, "batch": ["one", "two"]}, original_scale=True)
    assert back == pytest.approx([15, 17], rel=1e-12)
    assert codes(found) == ([] if np.isfinite(found.low).all() else ["no-interval"])


@pytest.mark.parametrize(
    ("formula", "at", "code"),
    [
        ("arch ~ poly(x, 2)", "arch=16", "several-solutions"),
        ("arch ~ poly(x, 2)", "arch=-5", "no-solution"),
        ("arch ~ poly(x, 2)", "arch=25", "no-solution"),
        ("y ~ I(1 / x)", "y=100", None),
        ("y ~ I(1 / x)", "y=-1e6", "extrapolation"),
        ("flat ~ x", "flat=0.01", "no-slope"),
        ("y ~ x + batch", "y=15,batch=three", "unseen-label"),
    ],
)
def test_what_has_no_one_answer_gets_no_number(standards, formula, at, code):
    found = fitline.predict(fitline.fit(standards, formula), solve="x", at=at)
    assert codes(found) == [code or "no-solution"]
    assert np.isnan([found.predicted, found.low, found.high]).all() == (code != "extrapolation")


def test_a_jump_over_the_target_is_no_solution(standards):
    model = fitline.fit(standards.assign(y=standards.y + 100 * (standards.x > 5)), "y ~ x + I(x > 5)")
    assert codes(fitline.predict(model, solve="x", at=70)) == ["no-solution"]


def test_a_reading_needs_its_weight_unless_it_is_exact(standards):
    model = fitline.fit(standards, "y ~ x", weights="w")
    assert codes(fitline.predict(model, solve="x", at="y=15")) == ["no-interval"]
    light, heavy = (fitline.predict(model, solve="x", at=f"y=15,w={w}", replicates=n) for w, n in [(1, 4), (4, 1)])
    exact = fitline.predict(model, solve="x", at="y=15", interval="confidence")
    assert light.low == pytest.approx(heavy.low) and light.low < exact.low < exact.predicted


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--solve", "batch", "--at", "y=1,x=2"], "moves it in steps"),
        (["--solve", "x", "--at", "y=1"], "needs a value for batch"),
        (["--solve", "x", "--at", "x=1,y=2,batch=one"], "--solve finds x"),
        (["--solve", "x", "--at", "y=-1,batch=one"], "log(y) has no finite value where y is -1"),
        (["--solve", "x", "--at", "y=high,batch=one"], "--at y takes a number"),
        (["--solve", "x", "--at", "y=9,batch=one", "--original-scale"], "cannot go together"),
    ],
)
def test_a_mistaken_call_gets_one_message(command, standards, words, message):
    fitline.fit(standards, "log(y) ~ x + batch", save="model.json")
    run = command("predict", "model.json", *words)
    assert run.exit_code and message in run.stderr


def test_the_command_prints_each_typed_row_with_its_solution(command, standards):
    model = fitline.fit(standards, "y ~ x", save="model.json")
    header, *rows = command("predict", "model.json", "--solve", "x", "--at", "y=15", "--at", "20").stdout.split()
    assert header == "y,predicted,low,high"
    wanted = [(target - model.coef[0]) / model.coef[1] for target in (15, 20)]
    assert [float(row.split(",")[1]) for row in rows] == pytest.approx(wanted)
