import json
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from rational import B, exact_fit

import fitline
from fitline.solve.cost import cost_function_of
from fitline.solve.descent import GradientDescent
from fitline.solve.leaps import stretches_of

WIDE = {"x": np.array(B["x"]) * 1000, "y": np.array(B["y"]) * 1e5}


def codes(model):
    return [finding.code for finding in model.findings]


def test_the_textbook_run_on_the_cities(reference):
    cities = reference / "course/population_profit.txt"
    assert fitline.cost(cities) == approx(32.072733877455676, rel=1e-14)
    model = fitline.descend(cities, learning_rate=0.01, steps=1500)
    assert model.coef == approx([-3.6302914394043606, 1.166362350335582], abs=1e-11)
    assert model.descent.history[[0, -1]] == approx([6.737190464870012, 4.483388256587726], rel=1e-13)
    assert model.descent.stable_below == approx(0.02432389211, rel=1e-9)
    assert model.descent.exact_coef == approx([-3.8957808783119, 1.1930336441896], rel=1e-12)
    assert (model.descent.outcome, len(model.descent.history)) == ("stopped", 1500)
    assert "not-converged" in codes(model)
    assert model.predict([3.5, 7]) * 10_000 == approx([4519.767867701772, 45342.45012944714], rel=1e-10)
    assert [finding.code for finding in fitline.predict(model, at=3.5).findings] == ["extrapolation"]
    assert not fitline.predict(model, at=7).findings


def test_the_houses_diverge_at_the_textbook_rate_and_converge_with_none(reference, command, tmp_path):
    houses = reference / "course/house_dataset1.csv"
    run = command("descend", houses, "--learning-rate", "0.01", "--save", "model.json", "--json")
    result = json.loads(run.stdout, parse_constant=pytest.fail)
    assert (run.exit_code, result["terms"], result["descent"]["outcome"]) == (1, [], "diverged")
    assert result["descent"]["stable_below"] == approx(4.328218e-7, rel=1e-6)
    assert "4.33e-07" in run.stderr
    assert not list(tmp_path.iterdir())
    assert fitline.descend(houses).coef == approx([71270.49244873, 134.52528772], rel=1e-6)


def test_both_parameters_move_at_once():
    assert fitline.descend(B, learning_rate=0.01, steps=1).coef == approx([0.04, 0.132], rel=1e-14)


@pytest.mark.parametrize(
    ("data", "rate", "steps", "limit"),
    [
        (B, 0.17, None, 0.16904810515),
        (B, 0.17, 3, 0.16904810515),
        (WIDE, 0.01, 99, 1.8181816829e-7),
        (B, 1e300, 5, 0.16904810515),
    ],
)
def test_a_rate_past_the_limit_diverges(data, rate, steps, limit):
    with pytest.raises(fitline.Diverged) as raised:
        fitline.descend(data, learning_rate=rate, steps=steps)
    assert raised.value.descent.stable_below == approx(limit, rel=1e-9)
    assert json.dumps(raised.value.result, allow_nan=False)


def test_a_flat_cost_is_not_taken_for_convergence():
    assert fitline.descend(WIDE).coef == approx([220_000, 60], rel=1e-8)
    slow = fitline.descend(WIDE, learning_rate=1e-7, steps=1500)
    assert slow.descent.outcome == "stopped"
    assert "not-converged" in codes(slow)


@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([0, 0.5]), st.booleans())
def test_descent_from_the_summary_is_the_loop_over_the_rows(seed, columns, momentum, standardize):
    random = np.random.default_rng(seed)
    x, y, start = random.normal(1, 1, (30, columns)), random.normal(size=30), random.normal(size=columns + 1)
    centre, spread = (x.mean(axis=0), x.std(axis=0)) if standardize else (np.zeros(columns), np.ones(columns))
    rows = np.column_stack([np.ones(30), (x - centre) / spread])
    theta, velocity, history = np.append(start[0] + start[1:] @ centre, start[1:] * spread), 0, []
    for _ in range(40):
        velocity = (
            momentum * velocity - 0.05 * sum((row @ theta - goal) * row for row, goal in zip(rows, y, strict=True)) / 30
        )
        theta = theta + velocity
        history.append(np.mean((rows @ theta - y) ** 2) / 2)
    model = fitline.descend(x, y, learning_rate=0.05, steps=40, start=start, momentum=momentum, standardize=standardize)
    assert model.coef == approx(np.append(theta[0] - theta[1:] / spread @ centre, theta[1:] / spread), abs=1e-11)
    assert model.descent.history == approx(history, rel=1e-11)


@pytest.mark.parametrize("closeness", [1, 0.03, 1e-5])
def test_with_no_options_it_converges_however_narrow_the_valley(closeness):
    random = np.random.default_rng(0)
    x = (random.normal(size=(200, 1)) + closeness * random.normal(size=(200, 3)) + 50) * [1, 1e4, 1e-3]
    y = random.normal(size=200)
    model = fitline.descend(fitline.summarize(x, y))
    assert model.descent.outcome == "converged"
    assert model.coef == approx(exact_fit(x.T, y).coef, rel=1e-6)


def test_a_batch_of_all_the_rows_is_batch_descent():
    settings = {"learning_rate": 0.02, "steps": 30, "momentum": 0.3}
    assert fitline.descend(B, batch=5, **settings).coef == approx(fitline.descend(B, **settings).coef, rel=1e-12)


def test_a_stochastic_step_follows_one_row():
    coef = fitline.descend(B, batch=1, learning_rate=0.01, steps=1).coef
    assert any(coef == approx([0.01 * y, 0.01 * y * x]) for x, y in zip(*B.values(), strict=True))


@pytest.mark.parametrize("batch", [1, 16])
def test_batches_are_seeded_and_come_near_the_minimum(batch):
    first, again, other = (fitline.descend(fitline.sample(), batch=batch, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.coef, again.coef) and not np.array_equal(first.coef, other.coef)
    assert first.cost == approx(first.descent.exact_cost, rel=1e-3)
    assert fitline.descend(fitline.sample(), batch=batch, epochs=2).descent.steps == 2 * -(-120 // batch)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learning_rate": 0}, "above 0"),
        ({"learning_rate": float("nan")}, "above 0"),
        ({"start": [1, 2, 3]}, "needs 2 numbers, not 3: Intercept, x"),
        ({"steps": 10**7 + 1}, "to 10,000,000"),
        ({"momentum": 1}, "from 0 up to 1"),
        ({"batch": 0}, "1 or more"),
        ({"epochs": 2}, "needs --batch"),
    ],
)
def test_a_wrong_call_is_explained(options, message):
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.descend(B, **options)


@pytest.mark.parametrize(("rate", "momentum"), [(0.16, 0), (1e-9, 0), (0.3, 0.9), (0.001, 0.999)])
def test_leaps_land_where_the_steps_do(rate, momentum):
    descent = GradientDescent(cost_function_of(fitline.summarize(B).gram), rate, momentum)
    walked = np.array(list(islice(descent.walk(np.zeros(2)), 2500)))
    assert np.vstack(list(stretches_of(descent, np.zeros(2), 2500))) == approx(walked, rel=1e-9, abs=1e-9 * rate)


def test_theta_is_on_the_scale_that_was_descended(reference, command):
    run = command("descend", reference / "course/house_dataset2.csv", "--standardize", "--save", "m.json", "--json")
    theta = approx([340412.65957, 109447.79647, -6578.35485], abs=1e-3)
    assert json.loads(run.stdout)["descent"]["theta"] == theta
    assert fitline.load("m.json").descent.theta == theta


def test_several_rates_give_one_table_and_one_figure(command, tmp_path):
    (tmp_path / "b.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(*B.values(), strict=True)))
    call = ("descend", "b.csv", "--learning-rate", "0.001,0.15,1", "--steps", "900")
    runs = json.loads(command(*call, "--json").stdout)["runs"]
    assert [run["outcome"] for run in runs] == ["stopped", "converged", "diverged"]
    assert runs[0]["descent"]["history"] == fitline.descend(B, learning_rate=0.001, steps=900).descent.history.tolist()
    assert "1 of the 3 rates converged" in command(*call, "--plot", "rates.svg").stdout
    assert "rate 0.15: converged" in (tmp_path / "rates.svg").read_text()
    assert "--save and several" in command(*call, "--save", "m.json").stderr


@pytest.mark.parametrize("rate", [0.2, 1e300])
def test_a_diverged_run_is_drawn_and_not_saved(rate, tmp_path):
    with pytest.raises(fitline.Diverged, match=r"drawn in .*run\.svg"):
        fitline.descend(B, learning_rate=rate, plot=tmp_path / "run.svg", save=tmp_path / "m.json")
    assert [path.name for path in tmp_path.iterdir()] == ["run.svg"]
    assert "diverged" in (tmp_path / "run.svg").read_text()
