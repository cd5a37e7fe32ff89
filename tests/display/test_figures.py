"""What the figures draw is read back from them, and checked against numbers worked out from the rows."""

import io
import logging
import subprocess
import sys
from datetime import date, timedelta
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import fitline
from fitline import plots
from fitline.errors import UsageError

pytestmark = pytest.mark.filterwarnings("error", "ignore::fitline.FitlineWarning")
B = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}
HOUSES = fitline.sample()


def keyed(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def curves(axes):
    return [line.get_xydata() for line in axes.lines if line.get_linestyle() != "None"]


def points(axes, marker="o"):
    lines = (line for line in axes.lines if line.get_marker() == marker and line.get_linestyle() == "None")
    return np.vstack([line.get_xydata() for line in lines])


def words(figure):
    figure.savefig(svg := io.StringIO(), format="svg")
    return [node.text for node in ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")]


def test_the_line_shows_the_rows_the_fit_and_its_equation():
    (axes,) = plots.model(fitline.fit(B)).axes
    ((x, y),) = (curve.T for curve in curves(axes))
    np.testing.assert_allclose(points(axes), np.transpose([B["x"], B["y"]]))
    np.testing.assert_allclose(y, 2.2 + 0.6 * x)
    assert (x[0], x[-1]) == (1, 5)
    assert (axes.get_title("left"), axes.get_xlabel(), axes.get_ylabel()) == ("y = 2.2 + 0.6 × x", "x", "y")


@pytest.mark.parametrize(("formula", "truth"), [("y ~ poly(x, 2)", np.square), ("y ~ log(x)", np.log)])
def test_a_feature_with_several_terms_or_a_function_draws_its_curve(formula, truth):
    (curve,) = curves(plots.model(fitline.fit({"x": B["x"], "y": truth(B["x"])}, formula)).axes[0])
    np.testing.assert_allclose(curve[:, 1], truth(curve[:, 0]), atol=1e-12)


def test_a_curve_has_a_break_where_its_function_has_no_value():
    x = np.array([-3.0, -2, 2, 3, 4])
    (curve,) = curves(plots.line(fitline.fit({"x": x, "y": B["y"]}, "y ~ log(x^2 - 1)")).axes[0])
    assert (np.isnan(curve[:, 1]) == (np.abs(curve[:, 0]) <= 1)).all()


def test_dates_get_a_date_axis():
    table = {"day": [date(2015, 1, 1) + timedelta(days=400 * step) for step in range(5)], "y": B["y"]}
    for figure in (plots.line(fitline.fit(table, "y ~ day")), plots.peek(fitline.peek(table))):
        assert {"2016", "2018"} <= set(words(figure))


def test_an_effect_has_a_line_for_each_label_that_it_interacts_with():
    x, z, g = np.tile([1.0, 2, 3, 4], 3), np.arange(12.0) ** 2, np.repeat(["a", "a", "b"], 4)
    model = fitline.fit({"x": x, "z": z, "g": g, "y": np.where(g == "a", 2 * x, 7 - x) + z / 10}, "y ~ x * g + z")
    (axes,) = plots.effect(model, "x").axes
    first, second = curves(axes)
    np.testing.assert_allclose(first[:, 1], 2 * first[:, 0] + z.mean() / 10)
    np.testing.assert_allclose(second[:, 1], 7 - second[:, 0] + z.mean() / 10)
    assert keyed(axes) == ["g: a", "g: b"]


def test_several_features_give_predicted_against_actual():
    X = np.random.default_rng(0).normal(size=(30, 3))
    design = np.column_stack([np.ones(30), X[:, :2]])
    drawn = points(plots.model(fitline.fit(X[:, :2], X[:, 2])).axes[0])
    np.testing.assert_allclose(drawn.T, [design @ np.linalg.lstsq(design, X[:, 2])[0], X[:, 2]])


def test_the_residual_figures_show_the_rows_own_results():
    model = fitline.fit(B)
    errors = np.array([-0.8, 0.6, 1.0, -0.6, -0.2])
    np.testing.assert_allclose(points(plots.residuals(model).axes[0])[:, 1], errors)
    np.testing.assert_allclose(points(plots.qq(model).axes[0])[:, 1], np.sort(errors) / errors.std())
    (axes,) = plots.influence(model).axes
    np.testing.assert_allclose(points(axes)[:5, 0], [0.6, 0.3, 0.2, 0.3, 0.6])
    assert "row 1" in [text.get_text() for text in axes.texts]


def test_coefficients_are_per_standard_deviation():
    assert points(plots.coefficients(fitline.fit(B)).axes[0])[:, 0] == pytest.approx([0.6 * 2**0.5])


def test_many_rows_are_thinned_but_keep_their_extremes():
    x, y = np.random.default_rng(1).normal(size=(2, 200_000))
    y[123_456] = 50
    (axes,) = plots.line(fitline.fit({"x": x, "y": y})).axes
    assert len(points(axes)) < 3100 and points(axes)[:, 1].max() == pytest.approx(50)
    assert axes.texts[0].get_text().endswith("of 200,000 rows")


@pytest.mark.parametrize("offset", [0, 1.7e9])
@pytest.mark.parametrize("run", [{}, {"learning_rate": 0.16, "steps": 20, "start": [-40, 9], "standardize": True}])
def test_the_cost_window_holds_the_start_the_path_and_the_minimum(offset, run):
    model = fitline.descend({"x": np.add(B["x"], offset), "y": B["y"]}, **run)
    axes = plots.contours(model).axes[0]
    np.testing.assert_allclose(curves(axes)[0], model.descent.path)
    np.testing.assert_allclose(points(axes, "x"), [[2.2 - 0.6 * offset, 0.6]])
    low, high = np.transpose([axes.get_xlim(), axes.get_ylim()])
    inside = np.vstack([model.descent.path, points(axes, "x"), run.get("start", [0, 0])])
    assert ((low < inside) & (inside < high)).all()


def test_each_contour_joins_points_of_one_cost_and_they_are_log_spaced():
    bowl, flat, _ = plots.cost(fitline.fit(B), [0, 0]).axes
    rings = flat.collections[1]
    for level, ring in zip(rings.levels, rings.get_paths(), strict=True):
        errors = ring.vertices @ [np.ones(5), B["x"]] - B["y"]
        np.testing.assert_allclose((errors**2).mean(axis=1) / 2 - 0.24, level, rtol=0.01)
    assert np.ptp(np.diff(np.log(rings.levels))) < 1e-9 and bowl.name == "3d"


def test_one_free_parameter_gives_its_parabola():
    searched = fitline.grid(B, ranges={"x": (0, 3, 0.5)}, fix={"Intercept": 0})
    for axes in (plots.cost(fitline.fit(B, "y ~ 0 + x"), [0]).axes[0], plots.model(searched).axes[1]):
        slope, cost = curves(axes)[0].T
        np.testing.assert_allclose(cost, ((np.outer(slope, B["x"]) - B["y"]) ** 2).mean(axis=1) / 2)
        assert points(axes, "x")[0, 0] == pytest.approx(66 / 55)


def test_a_pair_of_many_parameters_is_named_or_chosen_and_said():
    model = fitline.fit(fitline.summarize(HOUSES), "price ~ bedrooms + size + age")
    named, chosen = plots.contours(model, pair=["AGE", "Intercept"]).axes[0], plots.contours(model).axes[0]
    assert (named.get_xlabel(), named.get_ylabel()) == ("age", "Intercept")
    assert "size" in (chosen.get_xlabel(), chosen.get_ylabel()) and "2 other parameters" in chosen.get_title("left")
    with pytest.raises(UsageError, match="two different"):
        plots.cost(model, None, ["age", "age"])
    with pytest.raises(fitline.FitlineError, match="Did you mean size"):
        plots.cost(model, None, ["age", "sise"])


def test_the_learning_curve_starts_at_the_first_cost_and_also_draws_a_diverged_run():
    (curve, _) = curves(plots.learning_curve(fitline.descend(B, learning_rate=0.01, steps=1)).axes[0])
    after = np.mean((0.04 + 0.132 * np.array(B["x"]) - B["y"]) ** 2) / 2
    np.testing.assert_allclose(curve, [[0, 8.6], [1, after]])
    with pytest.raises(fitline.Diverged) as caught:
        fitline.descend(B, learning_rate=1)
    assert plots.learning_curve(caught.value.descent).axes[0].get_title("left").startswith("Diverged")


def test_a_tuned_penalty_shows_its_path_and_its_curve():
    model = fitline.fit(HOUSES, lasso="cv")
    path, curve = plots.model(model).axes
    assert keyed(path)[0] == "size" and path.get_xscale() == "log"
    np.testing.assert_allclose(curves(path)[0][:, 1], model.penalty.path[:, 0])
    np.testing.assert_allclose(curves(curve)[0][:, 1], model.penalty.cv_rmse)


def test_a_comparison_runs_from_the_simplest_formula():
    (axes,) = plots.compare(fitline.compare(HOUSES, "price ~ size + age", "price ~ size", "price ~ 1")).axes
    unseen, fitted = (curve[:, 1] for curve in curves(axes))
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1", "size", "… + age"]
    assert (np.diff(fitted) < 0).all() and (unseen > fitted).all()


def test_peek_has_a_panel_for_each_feature():
    figure = plots.peek(fitline.peek(HOUSES))
    assert [(a.get_xlabel(), a.get_ylabel()) for a in figure.axes] == [
        (name, "price") for name in ("size", "bedrooms", "age", "district")
    ]
    with pytest.raises(fitline.FitlineError, match="no column of finite numbers"):
        plots.peek(fitline.peek({"g": ["a", "b"]}))


def test_awkward_names_stay_text_and_raise_no_warning(caplog):
    names = ["_a", r"$\frac{$", r"b\$1 $2", "<script>東京"]
    values = np.random.default_rng(2).normal(size=(5, 40))
    model = fitline.fit(dict(zip([*names, "$y$"], values, strict=True)), ridge=1)
    with caplog.at_level(logging.WARNING), matplotlib.rc_context({"text.usetex": True, "text.parse_math": False}):
        for draw in (plots.path, plots.coefficients, plots.effects):
            assert set(names) <= set(words(figure := draw(model)))
        assert "$y$" in words(figure) and figure._repr_png_().startswith(b"\x89PNG")
    assert not caplog.records


def test_a_figure_draws_on_the_callers_axes():
    left, right = (figure := Figure()).subplots(1, 2)
    assert plots.line(fitline.fit(B), axes=right) is figure
    assert right.lines and not left.lines
    with pytest.raises(UsageError, match="3d"):
        plots.surface(fitline.fit(B), axes=left)


def test_plotting_loads_no_pyplot_and_changes_no_setting(tmp_path):
    script = """if True:
        import sys, matplotlib, fitline
        before = list(dict.items(matplotlib.rcParams))  # as a dict, since asking for the backend would load pyplot
        fitline.cost(fitline.sample(), plot=sys.argv[1])
        assert list(dict.items(matplotlib.rcParams)) == before and "matplotlib.pyplot" not in sys.modules
    """
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "cost.png"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.Pdf", b"%PDF")])
def test_the_suffix_chooses_the_format(tmp_path, name, start):
    fitline.fit(B, plot=tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_saved_model_draws_what_needs_no_rows_and_refuses_the_rest(tmp_path):
    fitline.fit(HOUSES, "price ~ age + size", save=tmp_path / "model.json")
    model = fitline.load(tmp_path / "model.json")
    assert [axes.get_xlabel() for axes in plots.model(model).axes] == ["size", "age"]
    for draw in (plots.residuals, plots.contours):
        with pytest.raises(fitline.FitlineError, match="holds none"):
            draw(model)
