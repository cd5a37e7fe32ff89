"""The lab's second view, against fits made here from the points that the page draws."""

import json
import re

import numpy as np
import pytest
from display.lab_page import done, number
from numpy.polynomial import Polynomial


def wave(offset=0.0):
    x, noise = np.random.default_rng(1).uniform(-3, 3, size=(2, 90))
    return {"x": x + offset, "y": np.sin(1.5 * x) + 0.15 * noise}


def opened(open_lab, data):
    page = open_lab(data)
    page.click("#open-overfitting")
    return page, json.loads(page.text_content("#lab-data"))["features"][0]["fits"]


def slide(page, fits, **values):
    for name, value in values.items():
        page.locator(f"#{name}-slider").fill(str(fits["settings"][name].index(value)))
    return [number(page.inner_text(readout)) for readout in ("#training-error", "#held-out-error")]


@pytest.mark.parametrize("offset", [0, 1e9])
def test_both_errors_are_those_of_the_points_shown(open_lab, offset):
    data = wave(offset)
    page, fits = opened(open_lab, data)
    assert sorted(fits["training"] + fits["heldOut"]) == sorted(np.array([*data.values()]).T.tolist())
    for degree, rows in [(1, 4), (5, 25), (10, 15), (10, 60)]:
        training, held_out = np.array(fits["training"][:rows]).T, np.array(fits["heldOut"]).T
        curve = Polynomial.fit(*training, degree)
        expected = [np.sqrt(np.mean((curve(x) - y) ** 2)) for x, y in (training, held_out)]
        assert slide(page, fits, degree=degree, rows=rows) == pytest.approx(expected, rel=1e-3)


def test_the_penalty_is_ridge_on_standardised_powers(open_lab):
    page, fits = opened(open_lab, wave())
    x, y = np.array(fits["training"] + fits["heldOut"]).T
    powers = np.vander((x - x.mean()) / x.std(), 9)[:, :-1]
    powers = (powers - powers[:11].mean(axis=0)) / powers[:11].std(axis=0)
    slopes = np.linalg.solve(powers[:11].T @ powers[:11] + 0.1 * np.eye(8), powers[:11].T @ y[:11])
    squares = (y[:11].mean() + powers @ slopes - y) ** 2
    expected = np.sqrt([squares[:11].mean(), squares[60:].mean()])
    assert slide(page, fits, degree=8, rows=11, penalty=0.1) == pytest.approx(expected, rel=1e-3)


def test_the_verdict_and_the_challenges_follow_the_sliders(open_lab):
    page, fits = opened(open_lab, wave())
    assert page.inner_text("#fit-verdict") == "Underfit."
    assert done(page, "#fit-guide") == [False] * 4
    slide(page, fits, degree=10, rows=11)
    assert page.inner_text("#fit-verdict") == "Overfit."
    assert done(page, "#fit-guide") == [True, False, False, False]
    for place, slider in enumerate(["degree", "penalty", "rows"], 1):
        page.reload()  # since a way to one goal may pass through another
        page.click("#open-overfitting")
        challenge = page.locator("#fit-guide li").nth(place)
        goal = number(re.search(r"below (.*)\.", challenge.inner_text())[1])
        challenge.get_by_role("button").click()
        lowest = np.inf
        for value in fits["settings"][slider]:
            lowest = min(lowest, slide(page, fits, **{slider: value})[1])
            assert done(page, "#fit-guide")[place] == (lowest < goal)
        assert lowest < goal


def test_a_perfect_fit_and_a_feature_of_two_values_are_shown(open_lab):
    x = np.arange(20) % 2
    page, fits = opened(open_lab, {"x": x, "y": 3 * x})
    assert slide(page, fits, degree=1) == [0, 0]
    assert page.inner_text("#fit-verdict") == "A good fit."


def test_too_few_rows_are_explained(open_lab):
    page = open_lab()
    page.click("#open-overfitting")
    assert "needs at least 8" in page.inner_text("#no-fits")
    page.click("#open-descent")
    page.click("#step")
