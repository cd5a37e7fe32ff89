import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from rational import B

import fitline

TWO = {"a": [1, 2, 3, 4, 5, 6], "g": list("uvuvuv"), "b": [1, 0, 0, 1, 2, 2], "y": [6, 15, 7, 22, 17, 29]}
Y = approx(TWO["y"])  # y is 1 + 2a + 10 (g is v) + 3b


def codes(predictions):
    return [finding.code for finding in predictions.findings]


def test_the_interval_of_the_five_rows(command, tmp_path):
    fitline.fit(B, save=tmp_path / "model.json")
    result = json.loads(command("predict", "model.json", "--at", "x=6", "--json").stdout)
    assert result["predictions"] == [approx({"predicted": 5.8, "low": 1.6750781418, "high": 9.9249218582})]
    assert [finding["code"] for finding in result["findings"]] == ["extrapolation"]


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_match_by_name(table):
    model = fitline.fit(table(TWO))
    assert model.predict(table({"B": TWO["b"], "extra": ["?"] * 6, "g": TWO["g"], "a": TWO["a"]})) == Y
    with pytest.raises(fitline.FitlineError, match='no column "b"'):
        model.predict(table({"g": TWO["g"], "a": TWO["a"]}))


def test_rows_can_be_typed(command, tmp_path):
    model = fitline.fit(TWO, save=tmp_path / "model.json")
    assert model.predict({"a": 2, "g": "v", "b": 1}) == approx([18])
    assert model.predict([{"a": 2, "g": "v", "b": 1}, {"b": 0, "g": "u", "a": 1}]) == approx([18, 3])
    lines = command("predict", "model.json", "--at", "b=1, a=2,g=v", "--at", "1,u,0").stdout.splitlines()
    assert lines[0] == "b,a,g,predicted,low,high"
    assert [float(line.split(",")[3]) for line in lines[1:]] == approx([18, 3])
    assert "needs a value for g" in command("predict", "model.json", "--at", "a=1,b=1").stderr
    assert 'no feature "c"' in command("predict", "model.json", "--at", "a=1,b=1,g=u,c=1").stderr


def test_arrays_and_files_with_no_header_match_by_position(tmp_path):
    x = np.column_stack([TWO["a"], TWO["b"]])
    y = 1 + x @ [2, 3]
    model = fitline.fit(x, y)
    assert model.predict(x) == approx(y) and model.predict(x[0]) == approx(y[:1])
    assert fitline.fit(pd.DataFrame(x, columns=["p", "q"]), pd.Series(y, name="r")).predict(x) == approx(y)
    assert fitline.fit(np.column_stack([x, y]), "y ~ x2 + x1").predict(x) == approx(y)
    for table in (x, np.column_stack([x, y])):
        np.savetxt(tmp_path / "new.csv", table, delimiter=",")
        assert model.predict(tmp_path / "new.csv") == approx(y)
    with pytest.raises(fitline.FitlineError, match=r"3 columns .* needs 2"):
        model.predict(np.ones((4, 3)))
    with pytest.raises(fitline.FitlineError, match="6 rows but y has 5"):
        fitline.fit(x, y[:5])


def test_a_gap_or_an_unseen_label_keeps_its_row_and_is_never_the_baseline():
    new = {"a": [1, None, 1, 1], "g": ["u", "u", "w", None], "b": [1, 1, 1, 1]}
    predictions = fitline.predict(fitline.fit(TWO), new)
    assert predictions.predicted == approx([6, np.nan, np.nan, np.nan], nan_ok=True)
    assert set(codes(predictions)) == {"unseen-label", "rows-dropped"}
    with pytest.warns(fitline.FitlineWarning):
        assert fitline.fit(TWO).predict(new) == approx(predictions.predicted, nan_ok=True)


def test_breaking_an_aliased_relation_is_an_extrapolation():
    model = fitline.fit({"x": B["x"], "z": np.add(B["x"], 0.1), "y": B["y"]})
    assert codes(fitline.predict(model, at="x=2,z=2.1")) == []
    assert codes(fitline.predict(model, at="x=2,z=4")) == ["extrapolation"]


def test_a_large_offset_costs_a_prediction_no_digits():
    predictions = fitline.predict(fitline.fit(np.add(B["x"], 1.7e12), B["y"]), [1.7e12 + 6])
    assert [*predictions.predicted, *predictions.low] == approx([5.8, 1.6750781418], rel=1e-10)


def test_a_transformed_target_is_undone_only_when_asked(command, tmp_path):
    data = {"x": B["x"], "y": np.exp(B["y"])}
    model = fitline.fit(data, "log(y) ~ x", save=tmp_path / "model.json")
    assert model.predict([6]) == approx([5.8])
    assert fitline.predict(model, at=6, original_scale=True).low == approx(np.exp([1.6750781418]))
    assert "of log(y)" in command("predict", "model.json", "--at", "3").stderr
    errors = data["y"] - np.exp(2.2 + 0.6 * np.array(B["x"]))
    assert model.score(data, original_scale=True).mae == approx(np.abs(errors).mean())


def test_intervals_are_null_where_they_are_not_known():
    weighted = fitline.fit({**B, "w": [1, 2, 3, 2, 1]}, "y ~ x", weights="w")
    for model in (weighted, fitline.descend(B), fitline.fit(B, ridge=1)):
        assert fitline.predict(model, at=3).to_dict()["predictions"][0]["low"] is None
    assert fitline.predict(weighted, at="x=3,w=2").low < 4


def test_the_score_on_other_rows():
    score = fitline.fit(B).score({"x": [0, 10, 5, None], "y": [3.2, 5.2, 5.2, 1]})  # errors 1, -3 and 0
    assert (score.rows, score.dropped) == (3, 1)
    assert (score.rmse, score.mae, score.r2) == approx(((10 / 3) ** 0.5, 4 / 3, 1 - 10 / (8 / 3)))
    assert fitline.fit(B["x"], B["y"]).score(B["x"], B["y"]).r2 == approx(0.6)


def test_each_row_has_its_true_line_in_a_file_of_many_partitions(tmp_path):
    lines = np.arange(3, 400_003)
    text = "".join("\n" if n % 1000 == 0 else f"{n},{'' if n % 77 == 0 else n % 5},{'.' * 20}\n" for n in lines)
    (tmp_path / "long.csv").write_text("A title\nx,y,note\n" + text)
    model = fitline.fit(tmp_path / "long.csv", "y ~ x", rows=tmp_path / "rows.parquet")
    kept = lines[(lines % 1000 != 0) & (lines % 77 != 0)]
    assert [line for _, line in model.first_pass.sample.dropped] == list(range(77, 21 * 77, 77))
    for rows in (model.rows(tmp_path / "long.csv"), pd.read_parquet(tmp_path / "rows.parquet")):
        assert np.array_equal(rows["line"], kept)
        assert np.allclose(rows["fitted"] + rows["residual"], kept % 5)


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_the_printed_equation_reproduces_the_predictions(offset):
    x = np.array([1.1, 2.3, 3.2, 4.9, 5.3]) + offset
    model = fitline.fit({"x": x, "y": B["y"]})
    _, _, intercept, sign, slope, _, _ = next(line for line in repr(model).splitlines() if " = " in line).split()
    assert float(intercept) + float(sign + slope) * x == approx(model.predict(x), abs=1e-5)


def test_a_row_of_a_frame_matches_by_name():
    frame = pd.DataFrame(TWO)
    assert fitline.fit(frame).predict(frame[["y", "b", "g", "a"]].iloc[3]) == approx([22])
    numbers = fitline.fit(frame.assign(y=frame.a + 10 * frame.b), "y ~ a + b")
    assert numbers.predict(frame[["b", "a"]].iloc[3]) == approx([14])
    with pytest.raises(fitline.FitlineError, match='no column "a"'):
        numbers.predict(frame[["b", "y"]].iloc[3])


def test_two_typed_values_are_not_one_with_a_decimal_comma(command, tmp_path):
    fitline.fit(B, save=tmp_path / "model.json")
    refused = command("predict", "model.json", "--at", "x=3,7")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert refused.stderr.startswith('--at x: "3,7" is not a number') and "repeat --at" in refused.stderr
    assert fitline.predict(tmp_path / "model.json", at="x=3,5", decimal=",").predicted == approx([4.3])
    assert fitline.predict(tmp_path / "model.json", at="x=1,000").predicted == approx([602.2])


def test_what_was_a_gap_in_the_fit_is_a_gap_in_new_rows(tmp_path):
    data = {"x": [*B["x"], -200], "y": [*B["y"], 1]}
    fitline.fit(data, missing=-200, save=tmp_path / "model.json")
    model = fitline.load(tmp_path / "model.json")
    assert (model.score(data).dropped, model.score(data).r2) == (1, approx(0.6))
    assert model.predict([6, -200, 999], missing=999) == approx([5.8, np.nan, np.nan], nan_ok=True)


def test_a_weighted_fit_gives_no_leverage_without_the_weights():
    weights = np.array([1, 2, 3, 2, 1])
    model = fitline.fit(B["x"], B["y"], weights=weights)
    with pytest.raises(fitline.FitlineError, match="depend on its weight"):
        model.rows(B["x"], B["y"])
    leverage = weights * (1 / 9 + (np.array(B["x"]) - 3) ** 2 / 12)
    assert model.rows(B["x"], B["y"], weights=weights)["leverage"] == approx(leverage)
    assert model.score(B["x"], B["y"], weights=weights).r2 == approx(model.r2)


def test_no_rows_give_no_results():
    model = fitline.fit(B["x"], B["y"])
    assert len(model.predict([])) == len(model.rows([], [])["line"]) == 0
    with pytest.raises(fitline.FitlineError, match="it is empty"):
        model.score([], [])


def test_a_file_that_was_given_names_keeps_its_order_in_new_rows(tmp_path):
    a, b = np.array(TWO["a"]), np.array(TWO["b"])
    np.savetxt(tmp_path / "bare.csv", np.column_stack([b, a, a + 10 * b]), delimiter=",")
    model = fitline.fit(tmp_path / "bare.csv", "y ~ a + b", names="b,a,y")
    assert model.predict(tmp_path / "bare.csv") == approx(a + 10 * b)


@pytest.mark.parametrize("text", ['x\n""\n3\n\n""\n7\n""\n', "x;id\r\n;\r\n3;a\r\n\r\n;\r\n7;b\r\n;\r\n\r\n"])
def test_a_row_of_empty_cells_keeps_its_place_but_a_blank_line_is_no_row(tmp_path, text):
    (tmp_path / "new.csv").write_bytes(text.encode())
    assert fitline.fit(B).predict(tmp_path / "new.csv") == approx([np.nan, 4, np.nan, 6.4, np.nan], nan_ok=True)
