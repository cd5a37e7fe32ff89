import json
import re
from pathlib import Path

import numpy as np
import pytest
from expected import assert_holds
from fixtures import make_saved
from pytest import approx
from rational import B, assert_exact, exact_fit

import fitline
from fitline.methods import METHODS

FIXTURES = Path(__file__).parent / "fixtures"
SAID_BY_RELEASE_1 = json.loads((FIXTURES / "format-1-answers.json").read_text())  # what 0.1.0 printed for each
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
def test_models_of_format_1_open_with_the_same_numbers(kind):
    loaded, said = fitline.load(FIXTURES / f"format-1/{kind}.json"), SAID_BY_RELEASE_1[kind]
    got = loaded.to_dict() | fitline.predict(loaded, PLOTS).to_dict()
    assert_holds(got | {"predictions": got["predictions"][:6]}, said, rel=1e-13)


@pytest.mark.parametrize("kind", make_saved.KINDS)
def test_files_of_format_2_open_with_the_same_numbers(kind):
    said = json.loads((FIXTURES / "format-2-answers.json").read_text())[kind]
    assert_holds(make_saved.said_by(FIXTURES / f"format-2/{kind}.json"), said, rel=1e-9)


def test_every_method_has_a_saved_fixture():
    saved = "".join(path.read_text() for path in FIXTURES.glob("format-2/*.json"))
    assert [name for name in METHODS if f'"method": {{"name": "{name}"' not in saved] == []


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


def damaged(saved):
    """The file's text with each key, to a depth of three, given each wrong value in turn."""
    holders = [saved, *(part for part in saved.values() if isinstance(part, dict))]
    holders += [part for holder in holders[1:] for part in holder.values() if isinstance(part, dict)]
    for holder in holders:
        for name, right in list(holder.items()):
            for wrong in (None, "text", [], [[1]]):
                if wrong != right:
                    holder[name] = wrong
                    yield name, right, wrong, json.dumps(saved)
            holder[name] = right


@pytest.mark.parametrize("kind", [*KINDS, "summary"])
def test_any_change_to_a_file_is_refused_but_its_layout_is_free(tmp_path, kind):
    path = tmp_path / "saved.json"
    (fitline.summarize(PLOTS, "y ~ x * g") if kind == "summary" else KINDS[kind]()).save(path)
    text, printed = path.read_text(), repr(fitline.load(path))
    digits = [text[: at.start()] + "8" + text[at.end() :] for at in re.finditer(r"(?<=\d\.\d\d)7", text)]
    for changed in [*digits[:20], *(change for *_, change in damaged(json.loads(text)))]:
        path.write_text(changed)
        with pytest.raises(fitline.FitlineError, match="damaged"):
            fitline.load(path)
    path.write_text(re.sub(r"(?m)\.0(,?)$", r"\1", json.dumps(json.loads(text), indent=4, sort_keys=True)))
    assert repr(fitline.load(path)) == printed


@pytest.mark.parametrize("kind", [*KINDS, "summary"])
def test_a_file_of_format_1_opens_only_if_it_is_one_that_could_have_been_saved(tmp_path, kind):
    """It has no checksum, so other words, a list that may be empty and a part that may be absent cannot be told."""
    may_be_empty = {"aliased", "findings", "on_edge", "history", "fold_errors"}
    may_be_null = {"sandwich", "cv", "folds", "r2", "cv_rmse", "cv_stderr", "weights", "penalty", "intercept_root"}
    for name, right, wrong, text in damaged(json.loads((FIXTURES / f"format-1/{kind}.json").read_text())):
        (tmp_path / "saved.json").write_text(text)
        try:
            model = (fitline.fit if kind == "summary" else fitline.load)(tmp_path / "saved.json")
        except fitline.FitlineError:
            continue
        is_text = wrong == "text" and (isinstance(right, str) or name in ("weights", "counts", "cluster"))
        assert is_text or (wrong == [] and name in may_be_empty) or (wrong is None and name in may_be_null), (
            name,
            wrong,
        )
        assert repr(model) and model.to_dict()
