import shlex

import numpy as np
import pytest

import fitline
from fitline.checks.rewrite import terms_using, with_log_target, with_terms, without


def table(shape, seed=0, rows=300, noise=lambda x: 0.3):
    random = np.random.default_rng(seed)
    x, z = random.uniform(0, 10, (2, rows))
    return {
        "x": x,
        "z": z,
        "g": random.choice(["a", "b"], rows),
        "y": shape(x) + z + random.normal(size=rows) * noise(x),
    }


def curvature(data, formula):
    return next((finding for finding in fitline.fit(data, formula).findings if finding.code == "curvature"), None)


def bump(x):
    return 4 * np.exp(-((x - 3) ** 2))


@pytest.mark.parametrize("shape", [bump, lambda x: 2 * np.sin(1.6 * x)])
@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ poly(x, 3) + z", "y ~ z + spline(x, 2)", "y ~ ."])
def test_the_spline_that_is_suggested_cures_the_bend(command, shape, formula):
    import pandas as pd

    pd.DataFrame(table(shape)).to_csv("t.csv", index=False)
    suggested = shlex.split(curvature("t.csv", formula).command)[3]
    assert "spline(x" in suggested and "^" not in suggested and "poly" not in suggested
    assert curvature("t.csv", suggested) is None
    assert fitline.fit("t.csv", suggested).sigma == pytest.approx(0.3, rel=0.15)


def test_a_power_that_cures_the_bend_is_preferred():
    finding = curvature(table(lambda x: 0.2 * x**2), "y ~ x + z")
    assert "x^2" in finding.command and "spline" not in finding.command


def test_a_straight_line_with_unequal_spread_gets_no_spline():
    found = (curvature(table(lambda x: x, seed, 80, lambda x: np.exp(x / 3)), "y ~ x + z") for seed in range(60))
    assert not any(finding and "spline" in finding.message for finding in found)


@pytest.mark.parametrize(
    ("formula", "column", "left"),
    [
        ("y ~ spline(x, 4) + z", "x", "y ~ z"),
        ("y ~ spline(x, knots=(2, 5), bounds=(0, 10)) + z", "x", "y ~ z"),
        ("y ~ scale(x) * z", "x", "y ~ scale(x) * z - scale(x) - scale(x):z"),
        ("y ~ spline(x, 3) * g", "x", "y ~ spline(x, 3) * g - spline(x, 3) - spline(x, 3):g"),
        ("y ~ x + I(g == 'a') + offset(z)", "g == 'a'", "y ~ x + offset(z)"),
    ],
)
def test_a_formula_is_rewritten_as_it_was_typed(formula, column, left):
    design = fitline.fit(table(bump), formula).design
    assert without(design, terms_using(design, [column])) == left
    assert not terms_using(fitline.fit(table(bump), left).design, [column])


def test_a_rewritten_formula_keeps_what_follows_its_bar():
    from dataclasses import replace

    design = replace(fitline.fit(table(bump), "y ~ x + z").design, formula="y ~ x + z | g | a ~ b")
    assert with_terms(design, ["x^2"]) == "y ~ x + z + x^2 | g | a ~ b"
    assert with_log_target(design) == "log(y) ~ x + z | g | a ~ b"
    assert without(design, design.terms[:1]) == "y ~ z | g | a ~ b"
