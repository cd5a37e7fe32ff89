"""The reports as a browser lays them out. `test_in_firefox.py` runs these too."""

from contextlib import ExitStack

import numpy as np
import pytest
from browser import visit

import fitline

NAME = "<img src=x onerror=alert(1)> a column with a very long name, as a survey has them (per cent)"
# Whatever reaches past its own box: a table's cell past the page, or a figure's text past the figure.
CUT = """[...document.querySelectorAll("td, th, svg text")].filter((part) => {
    const box = part.getBoundingClientRect();
    const room = (part.closest("svg") ?? part.closest(".scroll")).getBoundingClientRect();
    const spare = Math.min(box.left - room.left, room.right - box.right, box.top - room.top, room.bottom - box.bottom);
    return box.width > 0 && spare < -2;
}).map((part) => part.textContent)"""


@pytest.fixture(scope="session")
def pages(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("pages"), np.random.default_rng(0)
    towns = [f"District of {town}{number} Central Office" for town in ("Auburn", "Bolton") for number in range(15)]
    x, codes = random.normal(size=600), np.arange(600) % 30
    y = 1e6 * (x * codes + random.normal(size=600))
    table = {NAME: x, "office": np.array(towns)[codes], "half": codes % 2, "the yearly turnover " * 3 + "€": y}
    formula = f"`{list(table)[-1]}` ~ `{NAME}`"
    fitline.fit(table, f"{formula} * office", anova=True, report=folder / "fit.html")
    fitline.fit(table, formula, by="office", report=folder / "groups.html")
    fitline.fit(table, formula, quantile=[0.1, 0.5, 0.9], report=folder / "quantiles.html")
    return folder


@pytest.fixture
def open_page(browser):
    with ExitStack() as visits:
        yield lambda path, **window: visits.enter_context(visit(browser, path, **window)).page


@pytest.mark.parametrize("name", ["fit", "groups", "quantiles"])
def test_nothing_is_cut_or_needs_scrolling_on_a_phone(open_page, pages, name):
    page = open_page(pages / f"{name}.html", width=390)
    assert page.evaluate("innerWidth") == 390
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(CUT) == []


def test_names_stay_text(open_page, pages):
    page = open_page(pages / "fit.html")
    assert page.evaluate("document.querySelectorAll('img, script').length") == 0
    assert NAME in page.inner_text("#answer") and NAME in page.inner_text("#questions")
