import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from rational import B, assert_exact, exact_fit

import fitline

FIXTURES = Path(__file__).parent / "fixtures"
PLOTS = FIXTURES / "plots.csv"
KINDS = {
    "exact": lambda: fitline.fit(PLOTS, 'log(y) ~ poly(x, 2) + C(g, ref="west") * z + I(2 * x)', folds=3),
    "clustered": lambda: fitline.fit(PLOTS, "y ~ 0 + x + h", weights="w", cluster="farm", level=0.9),
    "lasso": lambda: fitline.fit(PLOTS, "y ~ x + z + g", lasso="cv", l1_ratio=0.5),
    "descent": lambda: fitline.descend(PLOTS, "y ~ x", learning_rate=0.01, steps=20),
    "grid": lambda: fitline.grid(PLOTS, "y ~ x", ranges="x=0:9:1", fix="Intercept=0"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_opens_whole(tmp_path, kind):
    model = KINDS[kind]()
    model.save(tmp_path / "model.json")
    loaded = fitline.load(tmp_path / "model.json")
    assert (loaded.to_dict(), repr(loaded)) == (model.to_dict(), repr(model))
    assert (
        fitline.predict(loaded, PLOTS).to_dict()["predictions"]
        == fitline.predict(model, PLOTS).to_dict()["predictions"]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_models_of_format_1_still_open(kind):
    loaded, fresh = fitline.load(FIXTURES / f"format-1/{kind}.json"), KINDS[kind]()
    assert loaded.to_dict().keys() == fresh.to_dict().keys()
    old, new = (fitline.predict(model, PLOTS) for model in (loaded, fresh))
    assert [old.predicted, old.high] == [approx(new.predicted, nan_ok=True), approx(new.high, nan_ok=True)]


def test_summaries_of_format_1_still_merge():
    merged = fitline.summarize(PLOTS, add=FIXTURES / "format-1/summary.json")
    assert (merged.rows, merged.dropped) == (176, 4)
    assert fitline.fit(merged).coef == approx(fitline.fit(PLOTS, "y ~ x * g + z", weights="w").coef, rel=1e-12)


@pytest.mark.parametrize("make", [fitline.fit, fitline.summarize])
def test_a_file_holds_no_rows_and_does_not_grow_with_them(tmp_path, make):
    sizes = []
    for rows in (300, 300_000):
        x = np.random.default_rng(0).uniform(size=(rows, 3))
        make(x, save=tmp_path / "saved.json")
        text = (tmp_path / "saved.json").read_text()
        sizes.append(len(text))
        # A column's lowest, highest and one middle value are kept, but never the others.
        assert sum(repr(value) in text for value in x[:300].ravel().tolist()) <= 9
    assert sizes[1] < 1.3 * sizes[0]


def test_todays_rows_add_to_yesterdays(command, tmp_path):
    random = np.random.default_rng(0)
    x, z, y = 1e9 + random.normal(size=40), random.normal(size=40), random.normal(size=40)
    np.savetxt("monday.csv", np.column_stack([x, z, y])[:25], delimiter=",", header="x,z,y", comments="")
    np.savetxt("tuesday.csv", np.column_stack([y, z, x])[25:], delimiter=",", header="y,z,x", comments="")
    assert command("summarize", "monday.csv", "y ~ .", "--save", "all.json").exit_code == 0
    assert command("summarize", "tuesday.csv", "--add", "all.json", "--save", "all.json").exit_code == 0
    assert_exact(fitline.fit("all.json"), exact_fit([x, z], y), 1e-13)
    assert_exact(fitline.fit("all.json", "y ~ z"), exact_fit([z], y), 1e-13)
    assert "terms that it lacks" in command("fit", "all.json", "y ~ x:z").stderr
    assert "cannot be merged" in command("summarize", "tuesday.csv", "y ~ z", "--add", "all.json").stderr
    for options in (["--errors", "hc1"], ["--folds", "3"], ["--rows", "r.csv"], ["--weights", "z"], ["--ridge", "cv"]):
        refused = command("fit", "all.json", *options)
        assert (refused.exit_code, "needs the rows" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:300], "damaged"),
        (lambda text: text.replace('"coef": [', '"coef": [1, '), "damaged"),
        (lambda text: text.replace('"factors": ["x"]', '"factors": ["open(1)"]'), "damaged"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "newer fitline"),
        (lambda text: '{"name": "other"}', "not a model"),
        (lambda text: "x,y\n1,2\n", "not a model"),
    ],
)
def test_a_file_that_is_not_a_whole_model_is_refused(tmp_path, change, message):
    path = tmp_path / "model.json"
    fitline.fit(B, save=path)
    path.write_text(change(path.read_text()))
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.load(path)


@pytest.mark.parametrize("kind", [*KINDS, "summary"])
def test_no_damaged_field_ends_in_a_traceback(tmp_path, kind):
    saved = json.loads((FIXTURES / f"format-1/{kind}.json").read_text())
    places = [(saved, name) for name in saved] + [
        (part, name) for part in saved.values() if isinstance(part, dict) for name in part
    ]
    refused = 0
    for holder, name in places:
        for wrong in (None, "text", [], [[1]]):
            holder[name], right = wrong, holder[name]
            (tmp_path / "saved.json").write_text(json.dumps(saved))
            holder[name] = right
            try:
                model = (fitline.fit if kind == "summary" else fitline.load)(tmp_path / "saved.json")
                repr(model), model.to_dict(), fitline.predict(model, {"x": 1, "z": 1, "g": "east", "h": "no"})
            except fitline.FitlineError:
                refused += 1
    assert refused > 2 * len(places)
