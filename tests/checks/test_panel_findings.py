import numpy as np
import pytest

import fitline


def codes(model):
    return [finding.code for finding in model.findings]


def groups(draw, count, size, alike):
    """With `alike`, each group has a slope of its own, which makes its errors alike."""
    g = draw.permutation(np.repeat(np.arange(count), size))
    x = draw.normal(size=len(g)) + draw.normal(size=count)[g]
    return {
        "g": g,
        "x": x,
        "y": x * (1 + alike * draw.normal(size=count)[g]) + draw.normal(size=count)[g] + draw.normal(size=len(g)),
    }


@pytest.mark.parametrize("formula", ["y ~ x | g", "y ~ x + C(g)"])
def test_alike_errors_get_the_command_that_clusters_and_the_true_ratio(draw, write, findings, formula):
    data = groups(draw, 60, 20, 0.5)
    found = findings("fit", write(data), formula)["grouped-errors"]
    assert found["command"].endswith("--cluster g") and "grouped-errors" not in findings(found["command"])
    plain, clustered = (fitline.fit(data, "y ~ x | g", cluster=cluster).stderr[0] for cluster in (None, "g"))
    assert f"about {clustered / plain:.2g} times" in found["message"]


@pytest.mark.parametrize(("count", "size", "alike"), [(40_000, 5, 0.9), (40, 3000, 0.03)])
def test_likeness_that_no_sample_could_show_is_found(draw, count, size, alike):
    assert "grouped-errors" in codes(fitline.fit(groups(draw, count, size, alike), "y ~ x | g"))


@pytest.mark.parametrize(("count", "size"), [(10, 20), (300, 2), (50, 8)])
def test_clean_panels_seldom_get_any_finding(draw, count, size):
    found = [code for _ in range(12) for code in codes(fitline.fit(groups(draw, count, size, 0), "y ~ x | g"))]
    assert len(found) <= 1, found


def test_unequal_spread_alone_is_not_called_likeness(draw):
    data = groups(draw, 400, 10, 0)
    data["y"] += 3 * np.abs(data["x"]) * draw.normal(size=4000)
    assert "grouped-errors" not in codes(fitline.fit(data, "y ~ x | g"))


@pytest.mark.parametrize(("strength", "weak"), [(0.05, True), (0.5, False)])
def test_an_instrument_is_weak_below_an_f_of_ten(draw, strength, weak):
    z, u, v = draw.normal(size=(3, 500))
    model = fitline.fit({"z": z, "p": strength * z + u + v, "y": strength * z + 2 * u}, "y ~ 1 | p ~ z")
    assert ("weak-instrument" in codes(model)) == weak == (model.first_stage[0]["f"] < 10)


def test_instruments_that_cannot_tell_two_terms_apart_are_weak(draw):
    z1, z2, u, v, e = draw.normal(size=(5, 500))
    model = fitline.fit({"z1": z1, "z2": z2, "p": z1 + z2 + u, "q": z1 + z2 + v, "y": e}, "y ~ 1 | p + q ~ z1 + z2")
    assert min(stage["f"] for stage in model.first_stage) > 100 and "weak-instrument" in codes(model)


@pytest.mark.parametrize("formula", ["y ~ x + C(g)", "y ~ C(g) + x | t", "y ~ C(g) | x ~ z"])
def test_hundreds_of_labels_are_folded_and_get_the_command_that_absorbs_them(draw, write, findings, command, formula):
    data = groups(draw, 150, 4, 0)
    data |= {"t": draw.integers(0, 3, 600), "z": data["x"] + draw.normal(size=600)}
    suggested = findings("fit", write(data), formula)["many-labels"]["command"]
    printed = command("fit", "data.csv", formula).stdout
    assert "g[...]" in printed and "g[T.7]" not in printed
    absorbed = fitline.fit(data, suggested.split('"')[1])
    assert absorbed.absorbed["g"] == 150
    assert absorbed.term("x").stderr == pytest.approx(fitline.fit(data, formula).term("x").stderr, rel=1e-9)


def test_the_refusal_of_too_many_labels_gives_a_command_that_works(draw, write, command, findings):
    refused = command("fit", write(groups(draw, 6000, 2, 0)), "y ~ x + C(g)")
    assert refused.exit_code and 'Try: fitline fit data.csv "y ~ x | g"' in refused.stderr
    findings(refused.stderr.split("Try: ")[1].strip())


def test_a_term_that_takes_part_in_an_aliasing_is_marked_and_told_first(draw):
    data = groups(draw, 12, 20, 0.8)
    model = fitline.fit(data | {"own": data["g"] % 3 * 1.0}, "y ~ x + own + C(g)")
    assert codes(model)[0] == "aliased" and "own and g are not their own effects" in model.findings[0].message
    assert "own †" in str(model) and "x †" not in str(model)
    absorbed = fitline.fit(data | {"own": data["g"] % 3 * 1.0}, "y ~ x + own | g")
    assert absorbed.aliased == ["own"] and "own is the same in every row of each g" in str(absorbed).replace(
        "\n  ", " "
    )


@pytest.mark.parametrize("controls", ["+ C(g)", "| g"])
def test_only_overlap_within_the_labels_is_collinearity(draw, controls):
    g = np.repeat(np.arange(30), 8)
    x, other = draw.normal(size=30)[g] * 20 + draw.normal(size=(2, 240))
    data = {"g": g, "x": x, "other": other, "twin": x + draw.normal(size=240) / 20, "y": draw.normal(size=240)}
    assert "collinear" not in codes(fitline.fit(data, f"y ~ x + other {controls}"))
    (found,) = (each for each in fitline.fit(data, f"y ~ x + twin {controls}").findings if each.code == "collinear")
    assert "g[" not in found.message


@pytest.mark.parametrize("size", [2, 6])
def test_a_curve_is_judged_within_the_levels(draw, size):
    data = groups(draw, 150, size, 0)
    data["y"] += data["x"] ** 2 + 1e7 * data["g"]
    (found,) = (each for each in fitline.fit(data, "y ~ x | g").findings if each.code in ("curvature", "perfect-fit"))
    assert "y ~ x + x^2 | g" in found.command and "origin" not in found.message
