"""Whatever can be fitted can be checked, with no warning, no NaN in a message and no command that fails."""

import re
import subprocess
import sys

import numpy as np
import pytest

import fitline

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning", "error::RuntimeWarning")
FORMULAS = [
    "y ~ a + b",
    "y ~ 1",
    "y ~ 0 + a",
    "y ~ g",
    "y ~ 0 + g",
    "y ~ a * g + b",
    "y ~ poly(a, 3) + b",
    "I(y + b) ~ a",
]
OPTIONS = [{}, {}, {"weights": "w"}, {"counts": "w"}, {"errors": "hc3"}, {"cluster": "c"}, {"ridge": 1}]


def odd_column(draw, rows):
    normal = draw.normal(size=rows)
    spike = np.arange(rows) == draw.integers(rows)
    shapes = [normal, 0 * normal, 0 * normal + 3, 1.0 * spike, normal + 1e6 * spike, 1.0 * (normal > 0), normal.round()]
    shapes += [np.arange(rows), np.exp(3 * normal), normal * 1e-20, normal + 1.7e9, np.where(spike, -999, normal)]
    return shapes[draw.integers(len(shapes))]


@pytest.mark.parametrize("seed", range(8))
def test_odd_tables_get_sound_findings(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw, seen = np.random.default_rng(seed), set()
    for _ in range(25):
        rows = int(draw.choice([1, 2, 3, 5, 12, 40, 200]))
        a, b, noise = (odd_column(draw, rows) for _ in range(3))
        data = {"a": a, "b": b, "y": a * draw.integers(2) + noise, "g": draw.choice(list("pqr"), rows)}
        data |= {"w": draw.choice([0.5, 1, 7], rows), "c": np.arange(rows) // 2}
        options = OPTIONS[draw.integers(len(OPTIONS))] if rows > 2 else {}
        for finding in fitline.fit(data, str(draw.choice(FORMULAS)), **options).findings:
            seen.add(finding.code)
            assert not re.search(r"\b(nan|inf|None)\b", finding.message)
            if finding.command:
                assert eval(finding.command, {"fitline": fitline, "data": data}).names
    assert len(seen) > 4


def test_models_with_no_standard_errors_get_the_checks_of_the_errors_too(draw):
    x = draw.uniform(1, 10, 300)
    data = {"id": np.arange(300), "x": x, "y": x**2 + 0.3 * x * draw.normal(size=300)}
    assert {"row-counter", "curvature", "unequal-spread"} <= {finding.code for finding in fitline.fit(data).findings}
    searched = fitline.grid(data, ranges={"x": (0, 20, 1)}, fix={"Intercept": 0, "id": 0})
    for model in (fitline.fit(data, ridge=1), fitline.fit(data, lasso=0.1), fitline.descend(data), searched):
        assert [finding.code for finding in model.findings] == ["row-counter", "curvature", "unequal-spread"]
        assert {"influential", "curvature", "outlier", "unequal-spread"} <= set(model.checked)


def test_part_of_a_summary_is_checked_on_its_own_terms(draw):
    x, z, noise = draw.normal(size=(3, 300))
    z[:9] = -999
    summary = fitline.summarize({"x": x, "z": z, "y": x**2 + noise}, "y ~ z + x + x^2")
    assert [finding.code for finding in fitline.fit(summary, "y ~ x").findings] == ["curvature"]
    assert fitline.fit(summary, "y ~ x + x^2").findings == []


def test_a_curve_is_found_beside_hundreds_of_labels(draw):
    x, noise = draw.normal(size=(2, 12_000))
    data = {"x": x, "g": draw.integers(0, 300, 12_000), "y": x**2 + noise}
    assert [finding.code for finding in fitline.fit(data, "y ~ x + C(g)").findings] == ["curvature", "many-labels"]


def test_wide_data_gets_short_messages(draw):
    findings = fitline.fit(draw.normal(size=(30, 200)), draw.normal(size=30)).findings
    assert [finding.code for finding in findings] == ["few-rows", "aliased"]
    assert max(len(finding.message) for finding in findings) < 300


def test_checking_loads_nothing_heavy():
    script = (
        "import sys, numpy as np, fitline; x = np.arange(5000.0)\n"
        "assert fitline.fit({'x': x, 'y': x * x + x % 7}).findings\n"
        "print(*{'numba', 'pandas', 'matplotlib', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"
