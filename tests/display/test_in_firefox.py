"""The pages in Firefox. The tests that are imported are Chromium's own, and run here with this file's fixtures."""

# ruff: noqa: F401

from contextlib import ExitStack

import pytest
from display.lab_page import X, Y
from display.test_lab import (
    test_every_view_follows_a_drag_of_the_line_or_of_the_point,
    test_one_step_moves_both_parameters_and_shows_its_arithmetic,
    test_the_page_and_its_command_give_the_textbook_digits,
)
from display.test_lab_overfitting import (
    test_both_errors_are_those_of_the_points_shown,
    test_the_penalty_is_ridge_on_standardised_powers,
)
from display.test_report_pages import (
    pages,
    test_names_stay_text,
    test_nothing_is_cut_or_needs_scrolling_on_a_phone,
)
from firefox import firefox, visit

import fitline


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as running:
        yield running


@pytest.fixture
def open_page(driver):
    with ExitStack() as visits:
        yield lambda path, **window: visits.enter_context(visit(driver, path, **window))


@pytest.fixture
def open_lab(open_page, tmp_path):
    def opened(data=None):
        fitline.lab({"x": X, "y": Y} if data is None else data).save(tmp_path / "lab.html")
        return open_page(tmp_path / "lab.html")

    return opened


def test_an_error_in_a_page_fails_its_visit(driver, tmp_path):
    (tmp_path / "broken.html").write_text("<!doctype html><meta charset=utf-8><script>nothing()</script>")
    with pytest.raises(AssertionError, match="nothing is not defined"), visit(driver, tmp_path / "broken.html") as page:
        page.evaluate("1")
