import re
import shlex
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from browser import chromium, visit

import fitline
from fitline.display.report import report_html

pytestmark = pytest.mark.filterwarnings("error", "ignore::fitline.FitlineWarning")
B = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}
SECTIONS = ["answer", "findings", "coefficients", "effects", "residuals", "reading", "command"]
NAME, LABEL = "<script>alert(1)</script> $a$ \\_", '"><img src=x onerror=alert(1)>'


def section(page, name):
    inside = re.search(f'<section id="{name}">(.*?)</section>', page, re.DOTALL)[1]
    return " ".join(unescape(re.sub("<[^>]*>", " ", inside)).split())


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """The report of a file with markup in its names and labels, and a gap."""
    folder, random = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    labels = ['"' + LABEL.replace('"', '""') + '"', "plain"]
    rows = [f"{row},{labels[row % 2]},{row + 5 * (row % 2) + random.normal():.3f}" for row in range(60)]
    (folder / "it's <b>.csv").write_text("\n".join([f"{NAME},g,y", *rows, ",plain,1"]))
    fitline.fit(folder / "it's <b>.csv", report=folder / "report.html")
    return folder / "report.html"


def test_the_page_is_offline_in_order_and_keeps_names_as_text(browser, awkward):
    with visit(browser, awkward) as seen:
        page = seen.page
        assert page.eval_on_selector_all("section", "all => all.map(one => one.id)") == SECTIONS
        assert page.locator("script, img, b").count() == 0
        assert NAME in page.inner_text("#answer") and "g[T.plain]" in page.inner_text("#coefficients")
        assert LABEL in page.inner_text("#answer")
        assert NAME in page.locator("#effects svg text").all_text_contents()
        assert f"1 with a gap in {NAME}" in page.inner_text("#reading")
        assert "Rows dropped" in page.inner_text("#findings")
        assert page.locator("#residuals svg").count() == 4


def test_the_command_on_the_page_gives_the_same_report(browser, awkward, command):
    with visit(browser, awkward) as seen:
        _, *call = shlex.split(seen.page.inner_text("#command pre"))
    before = awkward.read_text()
    awkward.unlink()
    assert command(*call).exit_code == 0
    assert awkward.read_text() == before


@pytest.mark.parametrize(("width", "media"), [(360, "screen"), (680, "print")])
def test_nothing_runs_off_a_phone_or_a_sheet_of_paper(browser, awkward, width, media):
    with visit(browser, awkward, width=width) as seen:
        seen.page.emulate_media(media=media)
        assert seen.page.evaluate("document.documentElement.scrollWidth") <= width
        assert min(drawing.bounding_box()["width"] for drawing in seen.page.locator("svg").all()) > 300


def test_the_answer_is_in_words_with_units():
    answer = section(report_html(fitline.fit({"Heat (°C)": B["x"], "y": B["y"]})), "answer")
    assert "60% of the variation in y is explained ± 0.894 typical error in y 5 rows used" in answer
    assert "For each rise of 1 °C, y is 0.6 higher. 95% interval: -0.3 to 1.5, so it could be none." in answer


X, Z, G = np.tile(np.arange(1.0, 12), 2), np.cos(np.arange(22.0)), np.repeat(["a", "b"], 11)


@pytest.mark.parametrize(
    ("formula", "y", "sentence"),
    [
        ("log(y) ~ x", 0.8**X, "For each rise of 1, y is 20% lower."),
        ("log10(y) ~ log(x)", X**2, "For each rise of 10%, y is 21% higher."),
        ("y ~ poly(x, 2)", 50 - (X - 4) ** 2, "At 11, y is 40 lower than at 1. It is highest near 4."),
        ("y ~ g", 3.0 * (G == "a"), "For “a”, y is 3 higher than for “b”."),
        ("y ~ x * g", np.where(G == "a", -X, 2 * X), "y is 2 higher where g is “b”; y is 1 lower where g is “a”."),
        ("y ~ poly(x, 2) + z", (X - 6) ** 2 / 10 + 3 * Z, "the strongest effect first: z For each rise of 1, y is 3"),
    ],
)
def test_each_kind_of_effect_is_put_in_words(formula, y, sentence):
    assert sentence in section(report_html(fitline.fit({"x": X, "z": Z, "g": G, "y": y}, formula)), "answer")


KINDS = {
    "descent": (lambda: fitline.descend(B, learning_rate=0.01, steps=5), "Stopped after 5 steps"),
    "grid": (lambda: fitline.grid(B, ranges={"x": (0, 2, 0.1)}, fix={"Intercept": 0}), "among 20 points"),
    "lasso": (lambda: fitline.fit(B, lasso="cv", folds=5), "The lasso path"),
    "summary": (lambda: fitline.fit(replace(fitline.summarize(B), sample=None)), "holds no rows"),
    "no feature": (lambda: fitline.fit(B, "y ~ 1"), "the same y for every row"),
    "one row": (lambda: fitline.fit({"x": [1], "y": [2]}), "1 row used"),
    "constant": (lambda: fitline.fit(B | {"y": [3] * 5}), "the same y for every row"),
    "aliased": (lambda: fitline.fit(B | {"z": B["x"]}, "y ~ x + z"), "already explain them: z."),
    "weighted": (lambda: fitline.fit(B, weights=[1, 2, 3, 2, 1], errors="hc3"), "robust (HC3)"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_has_a_report_also_once_saved(kind, tmp_path):
    make, phrase = KINDS[kind]
    (model := make()).save(tmp_path / "model.json")
    fitline.show(tmp_path / "model.json", report=tmp_path / "report.html")
    for page in (report_html(model), (tmp_path / "report.html").read_text()):
        text = " ".join(section(page, name) for name in SECTIONS if f'id="{name}"' in page)
        assert phrase in text and not re.search(r"\b(nan|inf|None)\b", text)


def test_the_page_stays_under_2_mb_with_many_rows_and_terms():
    random = np.random.default_rng(3)
    table = {f"x{place}": random.uniform(size=30_000) for place in range(14)}
    table |= {"g": random.integers(400, size=30_000), "y": sum(table.values()) + random.normal(size=30_000)}
    page = report_html(fitline.fit(table, "y ~ . - g + C(g)"))
    assert len(page.encode()) < 2_000_000
    assert "300 of 413 rows" in page and "399 terms" in page and "a random sample" in page


def test_the_report_gives_standardised_coefficients_and_vif():
    a = np.array([1, -1, 1, -1])
    b = 3 * a + 4 * np.array([1, 1, -1, -1])  # a spread of 5, and a correlation with a of 0.6
    y = 2 * a + b / 5 + np.array([1, -1, -1, 1]) * 2.6**0.5  # a variance of 4 + 1 + 2.4 + 2.6
    page = report_html(fitline.fit({"a": a, "b": b, "y": y}))
    assert "term standardised VIF a 0.632 1.56 b 0.316 1.56" in section(page, "coefficients")
