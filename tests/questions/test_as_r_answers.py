"""Against car, emmeans, sandwich and lmtest. tests/fixtures/questions.R makes their answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.errors.FitlineWarning")

FIXTURES = Path(__file__).parents[1] / "fixtures"
LINES = [line.split("\t") for line in (FIXTURES / "questions.tsv").read_text().splitlines()]
OPTIONS = {
    "classical": {},
    "weights": {"weights": "w"},
    "1 / x^2": {"weights": "1 / x^2"},
    "hc3": {"errors": "hc3"},
    "cluster": {"cluster": "farm"},
}


@pytest.fixture(scope="module")
def plots():
    frame = pd.read_csv(FIXTURES / "plots.csv")
    gappy = frame.g.where((frame.g != "west") | (frame.h != "yes"), "east")
    return frame.assign(gappy=gappy, flag=1.0 * (frame.h == "yes"))


def cases(*kinds):
    return pytest.mark.parametrize(
        ("kind", "formula", "options", "asked", "wanted"),
        [
            pytest.param(
                kind,
                formula,
                OPTIONS[errors],
                asked,
                np.array(values.replace("NA", "nan").split(), float),
                id=f"{kind} {formula} {errors} {asked}",
            )
            for kind, formula, errors, asked, values in LINES
            if kind in kinds
        ],
    )


def figures(rows, *names):
    return np.array([getattr(row, name) for name in names for row in rows], float)


@cases("anova", "means", "pairs", "test", "delta")
def test_a_saved_model_answers_as_r_does(plots, tmp_path, kind, formula, options, asked, wanted):
    fitline.fit(plots, formula, save=tmp_path / "model.json", **options)
    model = fitline.load(tmp_path / "model.json")
    got = {
        "anova": lambda: figures(model.anova(int(asked)), "df", "f"),
        "means": lambda: figures(model.pairs(asked).means, "estimate", "stderr", "low"),
        "pairs": lambda: figures(model.pairs(asked), "estimate", "stderr", "p", "low"),
        "test": lambda: figures(model.test(asked), "f"),
        "delta": lambda: figures(model.test(asked), "estimate", "stderr"),
    }[kind]()
    # R's qtukey promises only four decimals.
    assert got == pytest.approx(wanted, rel=1e-9, abs=1e-5 if kind == "pairs" else 0, nan_ok=True)


@cases("compare")
def test_compare_tests_what_a_formula_spans_on_the_rows_that_all_share(plots, kind, formula, options, asked, wanted):
    nested = fitline.compare(plots, formula, asked, "y ~ 0 + log(z)", **options).nested
    assert [(test.smaller, test.larger) for test in nested] == [(formula, asked)]
    assert figures(nested, "df", "f") == pytest.approx(wanted, rel=1e-9)


@cases("solve")
def test_solving_gives_the_root_and_the_delta_methods_interval(plots, kind, formula, options, asked, wanted):
    found = fitline.predict(fitline.fit(plots, formula, **options), solve="x", at={"y": asked}, replicates=3)
    root, reach = wanted
    assert [*found.predicted, *found.low, *found.high] == pytest.approx([root, root - reach, root + reach], rel=1e-8)
