"""The lab page, driven in Chromium. Every visit also fails on a console error or a request."""

import html
import json
import re

import numpy as np
import pytest
from browser import visit
from display.lab_page import (
    X,
    Y,
    done,
    drag,
    estimates,
    line,
    number,
    pictures,
    run_command,
    run_steps,
    shown_cost,
    true_cost,
)
from playwright.sync_api import expect

import fitline


def test_the_page_and_its_command_give_the_textbook_digits(open_lab, reference):
    page = open_lab(reference / "course" / "population_profit.txt")
    assert shown_cost(page) == 32.073
    run_steps(page, 1500, rate=0.01)
    textbook = pytest.approx([-3.6302914394043606, 1.166362350335582], abs=1e-9)
    assert line(page) == textbook
    assert estimates(run_command(page)) == textbook
    assert page.inner_text("#limit") == "stable below 0.02432"


def test_the_sweep_ends_at_165_on_the_houses(open_lab, reference):
    page = open_lab(reference / "course" / "house_dataset1.csv")
    page.check("#origin")
    page.click("#sweep")
    expect(page.locator("#play")).to_have_text("Play", timeout=30_000)
    assert line(page) == [0, 165]
    assert "165.3832" in page.inner_text("#cost-caption")


def test_one_step_moves_both_parameters_and_shows_its_arithmetic(open_lab):
    page = open_lab()
    page.fill("#rate", "0.01")
    page.click("#step")
    assert line(page) == pytest.approx([0.04, 0.132])
    assert "θ₁ ← 0 − 0.01 × (−13.2) = 0.132" in page.inner_text("#arithmetic")
    page.click("#ten-steps")
    assert page.inner_text("#arithmetic-title") == "Step 11"
    page.click("#reset")
    assert line(page) == [0, 0]


def test_every_view_follows_a_drag_of_the_line_or_of_the_point(open_lab):
    page = open_lab()
    before = pictures(page)
    drag(page, "#data-view", (0.9, 0.8), (0.9, 0.2))
    assert line(page)[1] > 0.5
    assert shown_cost(page) == pytest.approx(true_cost(page), rel=1e-4)
    assert all(old != new for old, new in zip(before, pictures(page), strict=True))

    intercept, slope = line(page)
    drag(page, "#data-view", (0.55, 0.5), (0.55, 0.1))
    assert line(page)[0] > intercept
    assert line(page)[1] == slope

    drag(page, "#cost-view", (0.5, 0.5), (0.3, 0.7))
    assert np.all(np.array(line(page)) < [2.2, 0.6])
    assert number(page.inner_text("#gap")) == pytest.approx(true_cost(page) - 0.24, rel=1e-3)


@pytest.mark.parametrize("switches", [[], ["standardize"], ["origin"], ["origin", "standardize"]])
def test_the_command_reproduces_a_run_that_was_changed_on_the_way(open_lab, switches):
    page = open_lab()
    for switch in switches:
        page.check(f"#{switch}")
    drag(page, "#cost-view", (0.5, 0.5), (0.3, 0.2))
    page.fill("#momentum", "0.6")
    page.click("#step")
    run_steps(page, 7, rate=0.03)
    result = run_command(page)
    assert result["descent"]["steps"] == 7
    assert estimates(result) == pytest.approx(line(page)["origin" in switches :], rel=1e-11)
    assert shown_cost(page) == pytest.approx(result["cost"], rel=1e-4)
    assert number(page.inner_text("#limit").split()[-1]) == pytest.approx(result["descent"]["stable_below"], rel=1e-3)


def test_the_command_reads_the_same_rows_as_the_page_when_features_have_gaps(open_lab, tmp_path):
    (tmp_path / "gaps.txt").write_text("1;-9;2\n2;1;4\n3;5;5\n4;2;4\n5;-9;5\n-9;7;8\n")
    page = open_lab(tmp_path / "gaps.txt", reading={"names": "floor area,b,y", "missing": "-9"})
    run_steps(page, 1, rate=0.01)
    assert line(page) == pytest.approx([0.04, 0.132])
    assert estimates(run_command(page)) == pytest.approx([0.04, 0.132])
    assert "Save the data" not in page.inner_text("#contents")


def test_play_can_be_paused_and_stops_at_the_minimum(open_lab):
    page = open_lab()
    page.click("#play")
    expect(page.locator("#arithmetic-title")).to_contain_text("Step ")
    page.get_by_role("button", name="Pause").click()
    paused = line(page)
    page.evaluate("async () => { for (let frame = 0; frame < 20; frame++) await new Promise(requestAnimationFrame) }")
    assert line(page) == paused
    page.check("#standardize")
    assert line(page) == paused
    page.fill("#rate", "1")
    page.click("#play")
    expect(page.locator("#verdict")).to_have_text("At the minimum.")
    assert page.inner_text("#play") == "Play"
    assert line(page) == pytest.approx([2.2, 0.6])


def test_divergence_is_explained_and_can_be_left(open_lab):
    page = open_lab()
    for rate in (0.17, 1e308):
        run_steps(page, 10_000_000, rate)
        assert page.inner_text("#verdict") == "Diverged."
        assert "below 0.169" in page.inner_text("#reason")
        assert not re.search("NaN|∞|Infinity", page.inner_text("body"))
    run_steps(page, 120_000, rate=0.169)
    expect(page.locator("#arithmetic-title")).to_have_text("Step 120,000")
    assert line(page) == pytest.approx([2.2, 0.6])


def test_each_challenge_knows_when_it_is_done(open_lab):
    page = open_lab()
    page.click("#exact")
    page.fill("#theta1", "0.61")
    assert done(page) == [False] * 4
    page.click("#start-over")
    page.fill("#theta0", "2.2")
    page.fill("#theta1", "0.61")
    assert done(page) == [True, False, False, False]

    page.click("#reset")
    assert line(page) == [0, 0]
    run_steps(page, 3, rate=0.02)
    assert not done(page)[1]
    page.click("#reset")
    run_steps(page, 3, rate=0.085)
    assert done(page) == [True, True, False, False]

    run_steps(page, 100, rate=0.3)
    assert done(page) == [True, True, True, False]
    page.check("#standardize")
    run_steps(page, 1, rate=1)
    assert page.inner_text("#progress") == "4 of 4 done"


def test_a_prediction_is_marked_and_warns_outside_the_data(open_lab):
    page = open_lab()
    page.click("#exact")
    unmarked = pictures(page)[0]
    page.fill("#predict", "3")
    assert page.inner_text("#prediction") == "y = 4"
    assert pictures(page)[0] != unmarked
    page.fill("#predict", "6")
    assert page.inner_text("#prediction").startswith("y = 5.8. This is outside the data (1 to 5)")


def test_the_cost_covers_all_the_rows_of_the_feature_picked(open_lab):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 50_000))
    y = 1 + 2 * a - 3 * b + noise
    page = open_lab({"a": a, "b": b, "y": y})
    page.select_option("#feature", "b")
    page.click("#exact")
    assert line(page) == pytest.approx(np.polyfit(b, y, 1)[::-1])
    assert shown_cost(page) == pytest.approx(true_cost(page, b, y), rel=1e-4)
    assert "fits b alone" in page.inner_text("#alone")
    assert re.search("Save the data as data.csv.*all 50,000 rows.*a sample of", page.inner_text("#contents"))


@pytest.mark.parametrize(
    ("x", "y", "slope"),
    [(X + 1.7e9, Y, 0.6), (X * 1e-9, Y * -1e12, -6e20), (X * 1e30, Y * 1e-30, 6e-61), (X, 2 * X, 2), (X, 0 * X, 0)],
    ids=["offset", "tiny x", "huge x", "perfect fit", "constant y"],
)
def test_awkward_numbers_descend_to_the_exact_fit(open_lab, x, y, slope):
    page = open_lab({"x": x, "y": y})
    start = line(page)
    drag(page, "#data-view", (0.9, 0.5), (0.9, 0.2))
    assert line(page) != start
    assert shown_cost(page) == pytest.approx(true_cost(page, x, y), rel=1e-4, abs=0)
    page.check("#standardize")
    run_steps(page, 2, rate=1)
    assert line(page)[1] == pytest.approx(slope, rel=1e-9, abs=0)
    assert not re.search("NaN|∞|Infinity", page.inner_text("body"))


def test_names_stay_text_and_the_surface_loads_late_and_turns(open_lab):
    name, target = "</script><b>\"a\" 'b' %{x} $x$", "<!--<img src=x>{{ 1 }}"
    page = open_lab({name: X, "other": X**2, target: Y})
    assert page.inner_text("#equation") == f"{target} = 0 + 0 × {name}"
    assert page.locator("option", has_text=name).count() == 1
    assert page.evaluate("typeof Plotly") == "undefined"
    page.click("#open-surface")
    expect(page.locator("#surface canvas").first).to_be_attached(timeout=60_000)
    assert "%{x}" not in page.evaluate("JSON.stringify([surface.layout, surface.data])")
    marks = page.evaluate("JSON.stringify(surface.data.slice(1))")
    page.click("#step")
    page.wait_for_function("(marks) => JSON.stringify(surface.data.slice(1)) !== marks", arg=marks)
    eye = page.evaluate("surface.layout.scene.camera.eye.y")
    drag(page, "#surface-view", (0.5, 0.5), (0.7, 0.5))
    page.wait_for_function("(eye) => Math.abs(surface.layout.scene.camera.eye.y - eye) > 0.1", arg=eye)


def test_without_webgl_only_the_surface_is_missing(open_lab):
    page = open_lab()
    page.evaluate("""() => {
      const real = HTMLCanvasElement.prototype.getContext;
      HTMLCanvasElement.prototype.getContext = function (kind) { return kind === "2d" ? real.call(this, kind) : null };
    }""")
    page.click("#open-surface")
    expect(page.locator("#surface-caption")).to_contain_text("needs WebGL")
    page.click("#step")
    assert shown_cost(page) < 8.6


def test_the_keyboard_reaches_everything_on_one_screen(open_lab):
    page = open_lab()
    assert page.evaluate("document.documentElement.scrollHeight") <= 1080
    assert not re.findall(
        r"- (?:button|slider|spinbutton|checkbox|combobox|application|img)(?! \")", page.locator("body").aria_snapshot()
    )
    moved = ["#data-view", "#cost-view", "#theta0-slider", "#theta1-slider", "#rate-slider", "#momentum-slider"]
    for control in moved:
        before = page.text_content("#command")
        page.press(control, "ArrowUp")
        assert page.text_content("#command") != before, control
    page.press("#step", "Enter")
    assert page.inner_text("#arithmetic-title") == "Step 1"


def test_back_leaves_the_heading_and_the_page_in_agreement(browser, tmp_path):
    fitline.lab({"age": X, "bmi": X**2, "y": Y}).save(tmp_path / "lab.html")
    with visit(browser, tmp_path / "lab.html") as seen:
        page = seen.page
        page.select_option("#feature", "bmi")
        page.check("#origin")
        page.goto("about:blank")
        page.go_back()
        page.wait_for_timeout(100)
        assert page.inner_text("#predict-name") == f"Predict at {page.input_value('#feature')} ="
        assert page.is_checked("#origin") == page.is_disabled("#theta0")


def test_a_feature_is_sampled_from_all_its_own_rows(open_lab):
    x, noise = np.random.default_rng(0).normal(size=(2, 9000))
    page = open_lab({"x": x, "rare": np.where(x > 1.3, noise, np.nan), "y": x + noise})
    sample = json.loads(page.text_content("#lab-data"))["features"][0]["sample"][0]
    drawn = np.interp(np.array(sample["positions"].split(), float), [0, 9999], sample["range"])
    assert len(drawn) >= 1000
    assert np.quantile(drawn, [0.1, 0.5, 0.9]) == pytest.approx(np.quantile(x, [0.1, 0.5, 0.9]), abs=0.15)


def test_an_unstable_rate_at_the_minimum_is_neither_success_nor_yet_divergence(open_lab, reference):
    page = open_lab(reference / "course" / "population_profit.txt")
    run_steps(page, 20_000, rate=0.02)
    assert page.inner_text("#verdict") == "At the minimum."
    best = shown_cost(page)
    page.fill("#rate", "0.03")
    for _ in range(20):
        if page.inner_text("#verdict") == "Diverged.":
            break
        assert "Reset" in page.inner_text("#reason")
        page.click("#ten-steps")
    assert page.inner_text("#verdict") == "Diverged."
    assert shown_cost(page) > best


def test_a_rate_typed_during_play_is_not_applied_half_written(open_lab):
    page = open_lab()
    page.fill("#rate", "1e-6")
    page.click("#play")
    page.fill("#rate", "")
    page.locator("#rate").press_sequentially("1e-7", delay=250)
    assert page.inner_text("#play") == "Pause"
    assert "--learning-rate 1e-7" in page.text_content("#command")
    assert shown_cost(page) <= 8.6
    page.fill("#rate", "1")
    page.press("#rate", "Enter")
    expect(page.locator("#verdict")).to_have_text("Diverged.")


def test_with_the_intercept_held_the_minimum_is_only_that_through_the_origin(open_lab):
    page = open_lab()
    page.check("#origin")
    run_steps(page, 100, rate=0.1)
    assert "the best line through the origin" in page.inner_text("#reason")


def drawn_text(page):
    """Every label on the canvases."""
    return page.evaluate("""() => {
      const labels = [];
      CanvasRenderingContext2D.prototype.fillText = (text) => labels.push(text);
      errors.dispatchEvent(new Event("input"));
      return labels;
    }""")


@pytest.mark.parametrize(
    ("days", "label"), [(1, r"2023-02-\d\d"), (60, r"2023-0\d"), (1500, r"20[23]\d")], ids=["days", "months", "years"]
)
def test_a_date_is_shown_as_a_date(open_lab, days, label):
    dates = np.datetime64("2023-02-11") + days * np.arange(5)
    page = open_lab({"day": dates, "y": Y}, "y ~ day")
    assert sum(bool(re.fullmatch(label, text)) for text in drawn_text(page)) >= 2
    page.click("#exact")
    page.fill("#predict", str(dates[0] - days))
    assert page.inner_text("#prediction").startswith(f"y = 2.2. This is outside the data ({dates[0]} to {dates[-1]})")


def test_a_year_has_no_comma(open_lab):
    labels = drawn_text(open_lab({"year": 1870 + 10 * X, "y": Y}))
    assert "1900" in labels
    assert "1,900" not in labels


def test_enter_runs_copy_confirms_and_the_zero_line_predicts_nothing(open_lab):
    page = open_lab()
    page.fill("#predict", "3")
    assert "Fit it first" in page.inner_text("#prediction")
    page.click("#copy")
    assert page.inner_text("#copy") == "Copied"
    page.fill("#count", "7")
    page.press("#count", "Enter")
    assert page.inner_text("#arithmetic-title") == "Step 7"
    assert page.inner_text("#copy") == "Copy"
    assert page.inner_text("#prediction").startswith("y = ")


def test_a_notebook_gets_the_page_in_a_sandbox(browser, tmp_path):
    lab = fitline.lab({"x": X, "y": Y})
    opening, content = lab._repr_html_().split('srcdoc="')
    assert 'sandbox="allow-scripts"' in opening
    assert html.unescape(content.split('"')[0]) == lab.html
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{lab._repr_html_()}', encoding="utf-8")
    with visit(browser, tmp_path / "notebook.html") as seen:
        frame = seen.page.frame_locator("iframe")
        frame.locator("#exact").click()
        frame.locator("#copy").click()
        expect(frame.locator("#equation")).to_have_text("y = 2.2 + 0.6 × x")


def test_hundreds_of_features_still_fit_in_six_megabytes():
    columns = np.random.default_rng(0).normal(size=(300, 2000))
    lab = fitline.lab({f"x{index}": column for index, column in enumerate(columns)})
    assert len(lab.html.encode()) < 6_000_000


@pytest.mark.parametrize("feature", [["a", "b", "a", "b", "a"], [7.0] * 5], ids=["labels", "constant"])
def test_data_with_nothing_to_study_gets_a_clear_message(feature):
    with pytest.raises(fitline.FitlineError, match=r"numeric|constant|varies"):
        fitline.lab({"g": feature, "y": Y})
