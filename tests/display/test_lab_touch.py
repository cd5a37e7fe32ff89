"""The lab on a small screen, under a finger."""

import numpy as np
import pytest
from display.lab_page import X, Y, line, run_steps, spot
from playwright.sync_api import expect

PHONE = {"width": 390, "height": 720, "touch": True}


def swipe(page, control, start, move):
    """From a share of the control's width and height, by so many pixels."""
    page.locator(control).evaluate("(control) => control.scrollIntoView({ block: 'center' })")
    points = np.array(spot(page, control, *start)) + np.linspace(0, 1, 7)[:, None] * move
    finger = page.context.new_cdp_session(page)
    before = page.evaluate("scrollY")
    for index, (x, y) in enumerate(points.tolist()):
        kind = "touchMove" if index else "touchStart"
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    page.wait_for_timeout(150)  # a finger that has come to rest flings nothing
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.evaluate("async () => { for (const _ of [1, 2]) await new Promise(requestAnimationFrame) }")
    return page.evaluate("scrollY") - before


def test_a_swipe_over_a_plot_or_a_slider_scrolls_and_keeps_the_run(open_lab):
    page = open_lab(**PHONE)
    run_steps(page, 1500, rate=0.01)
    run = page.text_content("#command")
    starts = {
        "#data-view": (0.8, 0.7),
        "#cost-view": (0.3, 0.7),
        "#rate-slider": (0.9, 0.5),
        "#momentum-slider": (0.5, 0.5),
        "#theta0-slider": (0.5, 0.5),
        "#theta1-slider": (0.1, 0.5),
    }
    for control, start in starts.items():
        assert swipe(page, control, start, (3, -120)) > 50, control
        assert page.text_content("#command") == run, control


def test_a_finger_near_the_line_or_the_point_drags_it(open_lab):
    page = open_lab({"a_long_name" * 8: X, "other": X**2, "y": Y}, **PHONE | {"width": 375})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert swipe(page, "#data-view", (0.9, 0.75), (0, -175)) == 0
    assert line(page)[1] > 1
    page.tap("#step")
    expect(page.locator("#arithmetic-title")).to_have_text("Step 1")

    page.tap("#exact")
    assert swipe(page, "#cost-view", (0.58, 0.43), (0, -60)) == 0
    assert line(page)[1] > 0.8


def test_a_box_follows_its_slider_after_it_was_typed_in(open_lab):
    page = open_lab(**PHONE)
    page.fill("#rate", "0.005")
    swipe(page, "#rate-slider", (0.4, 0.5), (80, 0))
    assert float(page.input_value("#rate")) > 0.01
    assert f"--learning-rate {page.input_value('#rate')} " in page.text_content("#command")


@pytest.mark.parametrize("window", [PHONE, {"width": 1366, "height": 650}], ids=["phone", "laptop"])
def test_the_equation_the_cost_and_the_verdict_stay_on_the_screen(open_lab, window):
    page = open_lab({"x": 1000 * X, "y": 1e5 * Y}, **window)
    run_steps(page, 100, rate=1)
    assert page.inner_text("#verdict") == "Diverged."
    for place in ("#run", "#data-view", "#start-over", "#curve-view"):
        page.locator(place).evaluate("(control) => control.scrollIntoView({ block: 'center' })")
        for readout in ("#equation", "#cost", "#verdict"):
            expect(page.locator(readout)).to_be_in_viewport(ratio=0.99)
            assert page.locator(readout).evaluate("(text) => text.scrollWidth <= text.clientWidth"), readout


def test_the_second_view_scrolls_and_slides(open_lab):
    x = np.linspace(0, 6, 60)
    page = open_lab({"x": x, "y": np.sin(x)}, **PHONE)
    page.tap("#open-overfitting")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert swipe(page, "#degree-slider", (0.7, 0.5), (0, -120)) > 50
    assert page.inner_text("#degree") == "1"
    swipe(page, "#degree-slider", (0.05, 0.5), (400, 0))
    assert page.inner_text("#degree") == "10"
    expect(page.locator("#held-out-error")).to_be_in_viewport()
