from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fitline


@pytest.fixture
def model(command):
    rng, amount = np.random.default_rng(3), np.tile(np.linspace(1, 9, 10), 4)
    run = np.repeat([1, 2], 20)
    signal = amount * (1 + run) * np.exp(rng.normal(0, 0.02, 40))
    table = {"amount": amount, "run": run, "signal": signal}
    return fitline.fit(table, "log(signal) ~ log(amount) + C(run)", weights="1 / amount", save="model.json")


def test_a_file_of_readings_gives_what_typing_them_gives_and_keeps_their_names(command, model):
    Path("vials.csv").write_text("vial;Signal;run\nA;7,5;1\nB;;2\nC;12,25;2\nD;-1;1\n")
    run = command("predict", "model.json", "vials.csv", "--solve", "amount", "--replicates", "2", "--out", "out.csv")
    found = pd.read_csv("out.csv")
    typed = fitline.predict(model, solve="amount", at=["signal=7.5,run=1", "signal=12.25,run=2"], replicates=2)
    assert found.vial.tolist() == ["A", "B", "C", "D"]
    assert found.predicted.isna().tolist() == [False, True, False, True] and "no value in 2 rows" in run.stderr
    for name in ("predicted", "low", "high"):
        assert found[name].dropna().tolist() == pytest.approx(getattr(typed, name), rel=1e-12)


def test_a_frame_of_readings_is_solved_back_to_its_targets(model):
    found = fitline.predict(model, pd.DataFrame({"signal": [5, 9], "run": [2, 1]}), solve="amount")
    assert model.predict({"amount": found.predicted, "run": [2, 1]}, original_scale=True) == pytest.approx([5, 9])


@pytest.mark.parametrize(
    ("text", "message"),
    [("vial,run\nA,1\n", 'no column "signal"'), ("signal,run\n" + "5,1\n" * 10_001, "at most 10,000 rows")],
    ids=["no target", "too long"],
)
def test_a_file_that_cannot_be_solved_gets_one_message(command, model, text, message):
    Path("vials.csv").write_text(text)
    run = command("predict", "model.json", "vials.csv", "--solve", "amount")
    assert run.exit_code == 1 and message in run.stderr


def test_the_readings_are_never_written_over(command, model):
    Path("vials.csv").write_text("signal,run\n5,1\n")
    assert command("predict", "model.json", "vials.csv", "--solve", "amount", "--out", "vials.csv").exit_code
    assert Path("vials.csv").read_text() == "signal,run\n5,1\n"
