"""Long and alike names on figures, measured as they are drawn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg

import fitline
from fitline import plots
from fitline.display.figures.lettering import literals

X = "Average household disposable income after housing costs (thousands)"
Y = "Share of the pupils who reach the expected standard in reading and writing"
TOWNS = [f"{town}{side}" for town in ("Auburn", "Bolton", "Camden") for side in ("", " North", " South", " Heights")]


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    x, codes = random.normal(size=600), np.arange(600) % 60
    labels = np.array([f"District of {town} {number} Central Office" for number in range(5) for town in TOWNS])
    return {
        X: x,
        "district": labels[codes],
        "on": codes % 2 == 0,
        "late": x > 0,
        Y: x * codes + random.normal(size=600),
    }


def test_what_names_share_gives_way_first():
    assert literals([f"District of {town} Central Office" for town in TOWNS[:5:4]], 16) == ["…Auburn…", "…Bolton…"]
    assert literals(["north", "north east"], 16) == ["north", "north east"]


@given(
    st.lists(st.text("ab _", max_size=6), min_size=2, max_size=9, unique=True),
    st.sampled_from(["", "x" * 30, "a b " * 9]),
)
def test_names_that_differ_are_never_shown_alike(middles, around):
    texts = literals([around + middle + around for middle in middles], 16)
    assert len(set(texts)) == len(middles) and max(map(len, texts)) <= 16 + len(" #9")


FIGURES = {
    "effects": lambda table: plots.effects(fitline.fit(table, f"`{Y}` ~ `{X}` * district")),
    "coefficients": lambda table: plots.coefficients(fitline.fit(table, f"`{Y}` ~ `{X}` + district")),
    "line": lambda table: plots.line(fitline.fit(table, f"`{Y}` ~ `{X}`")),
    "lasso": lambda table: plots.model(fitline.fit(table, f"`{Y}` ~ `{X}` + district", lasso="cv")),
}


@pytest.mark.parametrize("name", FIGURES)
def test_titles_are_whole_ticks_differ_and_legends_cover_nothing(table, name):
    figure = FIGURES[name](table)
    FigureCanvasAgg(figure).draw()
    for axes in figure.axes:
        titles = [axes._left_title, axes.xaxis.label, axes.yaxis.label]
        assert not any("…" in title.get_text() for title in titles)
        boxes = [title.get_window_extent() for title in titles if title.get_text()]
        if legend := axes.get_legend():
            assert not any(legend.get_window_extent().overlaps(box) for box in (axes.bbox, *boxes))
            boxes.append(legend.get_window_extent())
        assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())
        assert axes.bbox.height > 1.5 * figure.dpi
        for ticks in (axes.get_xticklabels(), axes.get_yticklabels()):
            assert len({tick.get_text() for tick in ticks}) == len(ticks)


def test_a_figure_says_what_it_leaves_out_and_what_is_hollow(table):
    model = fitline.fit(table, f"`{Y}` ~ `{X}` * district")
    assert plots.effect(model, X).axes[0].get_legend().get_title().get_text() == "the commonest 6 of 60 labels"
    legend = plots.coefficients(fitline.fit({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]})).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["its interval includes 0"]


def test_true_and_false_are_drawn_as_labels(table):
    (axes,) = plots.effect(fitline.fit(table, f"`{Y}` ~ on * late"), "on").axes
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["false (0)", "true (1)"]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["late: false (0)", "late: true (1)"]
