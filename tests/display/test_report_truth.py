"""Each sentence of a report is a claim. These read its numbers back, and put the claim to `predict`."""

import re
from html import unescape

import numpy as np
import pytest

import fitline
from fitline.display.report import answer, report_html
from fitline.display.report.sentences import sentences_of
from fitline.questions.headlines import Headlines

ROWS = 300
NUMBER = r"(-?[\d,.]+(?:e[-+]\d+)?)"
MOVED = rf"y is {NUMBER}%? (higher|lower)"
VALUE = r"(“\w+”|true|false|-?[\d.]*\d)"


def table_of(seed):
    random = np.random.default_rng(seed)
    a, b, c = random.gamma(2, 2, ROWS) + 1, random.normal(2000, 3, ROWS).round(1), random.uniform(1, 9, ROWS)
    on, late = random.random((2, ROWS)) < [[0.3], [0.6]]
    g, h = random.choice(list("pqrs"), ROWS, p=[0.1, 0.2, 0.3, 0.4]), random.choice(["u", "v"], ROWS)
    parts = [a, b - 2000, (c - 5) ** 2, 5 * on * late, 4 * (g == "q"), a * (h == "v"), 3 * random.normal(size=ROWS)]
    y = 300 + random.normal(size=len(parts)) @ parts
    columns = {"a": a.round(1), "b": b, "c": c.round(1), "on": 1.0 * on, "late": 1.0 * late, "g": g, "h": h}
    return columns | {"w": random.uniform(1, 50, ROWS), "y": y}


def formula_of(seed):
    random = np.random.default_rng(seed)
    forms = [
        ["a", "log(a)", "scale(a)", "log(a / w)", "I(a / w)"],
        ["b"],
        ["c", "poly(c, 2)", "spline(c, 3)"],
        ["on"],
        ["late"],
        ["g"],
        ["h"],
    ]
    terms = [random.choice(forms[place]) for place in random.permutation(len(forms))[: random.integers(2, 7)]]
    signs = ["", *random.choice([" + ", " * "], 2), " + ", random.choice([" + ", " * "]), " + "]
    joined = "".join(sign + term for sign, term in zip(signs, terms, strict=False))
    return f"{random.choice(['y', 'y', 'log(y)'])} ~ {joined}"


def said(model):
    return sentences_of(model, Headlines(model, model.averages))


def value(text):
    return text.strip("“”") if text.startswith("“") else float({"true": 1, "false": 0}.get(text, text))


def claims_in(sentence, table):
    """Each as the columns before, the columns after, and the size and the way of the change."""
    column, _, other = sentence.column.partition(" with ")
    lead = sentence.text.partition(" y is ")[0]
    if found := re.match(rf"For each rise of {NUMBER}(%?)", lead):
        step = float(found[1].replace(",", ""))
        before, after = table[column], table[column] * (1 + step / 100) if found[2] else table[column] + step
    elif lead.startswith("Where it is true"):
        before, after = 0.0, 1.0
    else:
        pattern = rf"{VALUE} against {VALUE}" if other else rf"^(?:For|At) {VALUE}, .*? than (?:for|at) {VALUE}"
        after, before = map(value, re.search(pattern, sentence.text).groups())
    for size, way, held in re.findall(rf"{MOVED}(?: where {other or '-'} is {VALUE})?", sentence.text):
        where = {other: value(held)} if other else {}
        yield where | {column: before}, where | {column: after}, float(size.replace(",", "")), way


def mean_prediction(model, table, changed):
    return model.predict(table | {name: np.broadcast_to(cells, ROWS).copy() for name, cells in changed.items()}).mean()


METHODS = [{}, {}, {"weights": "w"}, {"errors": "hc3"}, {"ridge": 3}, {"loss": "huber"}]


@pytest.mark.parametrize("seed", range(42))
def test_every_sentence_is_what_predict_gives_fitted_and_loaded(seed, tmp_path):
    table, formula = table_of(seed), formula_of(seed)
    model = fitline.fit(table, formula, save=tmp_path / "model.json", **METHODS[seed % len(METHODS)])
    sentences, loaded = said(model), fitline.load(tmp_path / "model.json")
    assert said(loaded) == sentences and len(sentences) >= 2
    for sentence in (each for each in sentences if not each.column.endswith(" more")):
        if slope := re.search(rf"slope of \S+ averages {NUMBER} per unit", " ".join([sentence.text, *sentence.doubts])):
            down, up = (
                mean_prediction(loaded, table, {sentence.column: table[sentence.column] + s}) for s in (-1e-5, 1e-5)
            )
            assert float(slope[1]) == pytest.approx((up - down) / 2e-5, rel=5e-3), (formula, sentence)
            if sentence.text.startswith("The slope"):
                continue
        claims, changes = list(claims_in(sentence, table)), []
        assert len(claims) == 1 + (" with " in sentence.column), sentence
        for before, after, size, way in claims:
            changes.append(mean_prediction(loaded, table, after) - mean_prediction(loaded, table, before))
            truth = 100 * np.expm1(changes[-1]) if formula.startswith("log") else changes[-1]
            assert size * (1 if way == "higher" else -1) == pytest.approx(truth, rel=5e-3), (formula, sentence)
        if len(changes) == 2:
            gap = 100 * np.expm1(changes[0] - changes[1]) if formula.startswith("log") else changes[0] - changes[1]
            told = re.search(rf" is {NUMBER}%?\.$", sentence.text)[1]
            assert float(told.replace(",", "")) == pytest.approx(gap, rel=5e-3), (formula, sentence)


def test_the_order_does_not_depend_on_where_a_zero_is():
    table = table_of(1)
    orders = [
        [s.column for s in said(fitline.fit(table | {"b": table["b"] - zero}, "y ~ b * h + a + on"))]
        for zero in (0, 2000)
    ]
    assert orders[0] == orders[1]


def test_a_difference_in_differences_is_told_with_its_coefficients_interval():
    model = fitline.fit(table_of(0), "y ~ on * late")
    term, sentence = model.term("on:late"), said(model)[-1]
    assert sentence.text.endswith(f"The difference in differences is {term.estimate:.3g}.")
    assert sentence.doubts[0].startswith(f"95% interval: {term.low:.3g} to {term.high:.3g}")


def test_labels_that_could_be_alike_are_said_to_be():
    table = table_of(0) | {"y": np.random.default_rng(5).normal(size=ROWS)}
    doubts = {sentence.column: sentence.doubts[0] for sentence in said(fitline.fit(table, "y ~ g + h"))}
    assert doubts["h"].endswith("so it could be none")
    p = fitline.fit(table, "y ~ g + h").groups[0]["p"]
    assert doubts["g"].endswith(f"4 labels, which differ by no more than chance could explain (p {p:.3f})")


def test_a_penalty_names_what_it_dropped_and_no_lowest_among_ties():
    table = table_of(0) | {"g": np.array([f"g{row % 20}" for row in range(ROWS)])}
    table["y"] = 9 * (table["g"] == "g7") + table["a"]
    text = " ".join(sentence.text for sentence in said(fitline.fit(table, "y ~ g + a + c + h", lasso=0.3)))
    assert "than for the 19 labels that the fit does not tell apart" in text
    assert "The penalty dropped 2 columns: c and h." in text


def test_what_the_data_cannot_tell_gets_no_number():
    table = table_of(0)
    table["kind"] = 1.0 * (table["g"] == "q")
    texts = {sentence.column: sentence.text for sentence in said(fitline.fit(table, "y ~ kind + a + g"))}
    assert texts["kind"].startswith("There is no answer: the data cannot tell")


def test_the_error_of_a_logarithm_is_a_band_that_leans():
    model = fitline.fit({"y": np.exp([-0.78, 0, 0.78])}, "log(y) ~ 1")
    assert ("+118% / -54.2%", "typical error in y") in answer.tiles(model)


def words(model):
    return " ".join(unescape(re.sub("<[^>]*>", " ", report_html(model).partition("<body>")[2])).split())


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("fitline.display.report.drawn", lambda *_: [])


def test_a_weighted_fit_has_one_typical_error_whatever_the_weights_unit(no_figures):
    table = table_of(0)
    for scale in (1, 1000):
        model = fitline.fit(table | {"w": scale * table["w"]}, "y ~ a", weights="w")
        squares = np.average((table["y"] - model.predict(table)) ** 2, weights=table["w"])
        expected, text = (squares * ROWS / (ROWS - 2)) ** 0.5, words(model)
        assert f"± {expected:.3g} typical error" in text and f"typical error {expected:.5g} " in text


def test_the_strongest_column_stays_in_a_table_that_is_cut(no_figures):
    random = np.random.default_rng(0)
    table = {name: random.integers(90, size=2000).astype(str).astype(object) + name for name in "ghij"}
    table["last"] = random.normal(size=2000)
    text = words(fitline.fit(table | {"y": 9 * table["last"] + random.normal(size=2000)}))
    assert "These are 300 of 358 rows" in text and re.search(r"\] [^[]* last [89]\.\d{3,} 0\.02", text)


KINDS = {
    "stopped": (lambda t: fitline.descend(t, "y ~ a", steps=2, learning_rate=0.01), "describes that unfinished model"),
    "absorbed": (lambda t: fitline.fit(t, "y ~ a | g"), "Comparing rows with the effects of g taken out"),
    "only absorbed": (lambda t: fitline.fit(t, "y ~ 1 | g"), "predicts y from g alone"),
    "instrument": (lambda t: fitline.fit(t, "y ~ c | a ~ b"), "What is said of a rests on b"),
    "quantile": (lambda t: fitline.fit(t, "y ~ a", quantile=0.9), "the 0.9 quantile of y is"),
    "bisquare": (lambda t: fitline.fit(t, "y ~ a", loss="bisquare"), "are not those of the mean"),
    "offset": (lambda t: fitline.fit(t, "y ~ a + offset(c)"), "For each rise of 1, y is 1 higher. It is an offset"),
    "ratio": (lambda t: fitline.fit(t, "log(y + 1) ~ log(a / c)"), "For each rise of 10%, y + 1 is"),
    "step": (lambda t: fitline.fit(t, "y ~ a + I(a > 4)"), "That is apart from I(a > 4), which moves with it"),
    "where": (lambda t: fitline.fit(t, "y ~ a", where="g != 'p'"), "This is of the rows where g != 'p'."),
    "holdout": (lambda t: fitline.fit(t, "y ~ a", holdout=0.2), "RMSE on 60 rows held out"),
    "time": (lambda t: fitline.fit(t, "y ~ lag(a)", time="line()", folds=3), "on later rows that it has not seen"),
    "asked": (lambda t: fitline.fit(t, "y ~ g", pairs="g"), "by Tukey's method"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_fit_is_told_as_what_it_is(no_figures, kind):
    make, phrase = KINDS[kind]
    text = words(make(table_of(0)))
    assert phrase in text and not re.search(r"\b(nan|inf|None)\b", text)


def test_only_the_checks_that_ran_are_named(no_figures, tmp_path):
    fitline.summarize(table_of(0), "y ~ a", save=tmp_path / "summary.json")
    text = words(model := fitline.fit(tmp_path / "summary.json"))
    assert re.search(r"Checked for: (.*?)\.", text)[1].replace(" ", "-").split(",-") == model.checked
    assert "The errors were not checked" in text
