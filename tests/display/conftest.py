from contextlib import ExitStack

import pytest
from browser import chromium, visit
from display.lab_page import X, Y

import fitline


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def open_lab(browser, tmp_path):
    """Opens the lab on some data: by default a file of X and Y, so that the page's command can be run."""
    small = tmp_path / "my data.csv"
    small.write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True)))
    with ExitStack() as visits:

        def opened(data=small, formula=None, reading=None, **window):
            fitline.lab(data, formula, **reading or {}).save(tmp_path / "lab.html")
            return visits.enter_context(visit(browser, tmp_path / "lab.html", **window)).page

        yield opened
