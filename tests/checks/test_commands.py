"""A suggested command runs as printed, and deals with its finding."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fitline
from fitline.checks.rewrite import terms_using, without
from fitline.design.bind import bind
from fitline.sources.base import Column

PLAIN = ("data.csv", "a", "b", "y")
AWKWARD = ('-it\'s $HOME; "x" & (y).csv', "$(touch oops) `a`", 'b "%s" \\ <i>!', "=Größe's, ~y")
RARE = np.arange(300) % 10 == 0
FAULTS = {
    "rows-dropped": lambda a, b, e: (a, np.where(RARE, np.nan, b), a + e),
    "label-like-missing": lambda a, b, e: (a, np.where(RARE, "n/a", np.where(b > 0, "p", "q")), a + e),
    "aliased": lambda a, b, e: (a, 2 * a, a + e),
    "collinear": lambda a, b, e: (a, a + b / 50, a + e),
    "curvature": lambda a, b, e: (a, b, 2 * (a - 3) ** 2 + e),
    "unequal-spread": lambda a, b, e: (a, b, a + a * e),
    "capped-target": lambda a, b, e: (a, b, np.minimum(a + b + e, 5.25)),
    "sentinel-value": lambda a, b, e: (a, np.where(RARE, -999, b), a + e),
    "row-counter": lambda a, b, e: (a, np.arange(300), a + e),
    "perfect-fit": lambda a, b, e: (a, b, a + b),
}


def faulty(code, draw):
    """Two features and a target."""
    return FAULTS[code](draw.uniform(1, 5, 300), *draw.normal(size=(2, 300)))


def file_of(write, names, columns):
    return "./" + write(dict(zip(names[1:], columns, strict=True)), names[0])


@pytest.mark.parametrize("names", [PLAIN, AWKWARD], ids=["plain", "awkward"])
@pytest.mark.parametrize("code", FAULTS)
def test_the_command_removes_its_finding(draw, write, findings, code, names):
    finding = findings("fit", file_of(write, names, faulty(code, draw)))[code]
    assert code not in findings(finding["command"])


@pytest.mark.parametrize("code", ["curvature", "sentinel-value"])
def test_a_real_shell_runs_the_command_and_nothing_else(draw, write, findings, code):
    file = file_of(write, AWKWARD, faulty(code, draw))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    line = findings("fit", file)[code]["command"] + " --json"
    printed = subprocess.run(["sh", "-c", line], env=os.environ | {"PATH": path}, capture_output=True, check=True)
    assert code not in [finding["code"] for finding in json.loads(printed.stdout)["findings"]]
    assert os.listdir() == [AWKWARD[0]]


@pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")
@pytest.mark.parametrize("code", ["curvature", "sentinel-value", "capped-target", "unequal-spread"])
def test_data_in_memory_gets_a_python_call(draw, code):
    data = dict(zip(AWKWARD[1:], faulty(code, draw), strict=True))
    (call,) = (finding.command for finding in fitline.fit(data).findings if finding.code == code)
    assert code not in [finding.code for finding in eval(call, {"fitline": fitline, "data": data}).findings]


def test_the_other_options_are_kept(draw, write, findings):
    a, b, y = faulty("sentinel-value", draw)
    file = write({"a": ["lost", *a[1:]], "b": b, "y": y, "w": a})
    finding = findings("fit", file, "--missing", "lost", "--weights", "w", "--errors", "hc1")["sentinel-value"]
    assert all(part in finding["command"] for part in ("--missing lost --missing -999", "--weights w", "--errors hc1"))


@pytest.mark.parametrize(("code", "column"), [("outlier", 2), ("influential", 0)])
def test_one_wild_row_is_left_out_by_its_line(draw, write, findings, code, column):
    columns = np.array(faulty("row-counter", draw))
    columns[column, 150] += 40
    found = findings("fit", write(dict(zip("aby", columns, strict=True))), "y ~ a", "--where", "b > 3")
    assert found[code]["command"].endswith('--where "b > 3" --where "line() not in (152)"')
    assert findings(found[code]["command"]) == {}


@pytest.mark.parametrize("name", ["data.csv", "fitline-rows.csv"])
def test_odd_rows_of_a_mostly_zero_target_are_written_out_but_never_over_the_data(draw, write, findings, name):
    y = np.where(np.arange(300) % 3, 0, draw.uniform(size=300))
    y[150:155] = 40, 30, 31, 32, 33
    findings(findings("fit", write({"a": draw.normal(size=300), "y": y}, name))["outlier"]["command"])
    (written,) = set(os.listdir()) - {name}
    rows = csv.DictReader(Path(written).read_text().splitlines())
    assert max(rows, key=lambda row: abs(float(row["residual"])))["line"] == "152"


@pytest.mark.parametrize("options", [["--errors", "hc1", "--level", "0.9", "--folds", "loo"], ["--folds", "3"]])
def test_a_penalty_is_suggested_without_the_options_that_it_refuses(draw, write, findings, options):
    file = write(dict(zip("abcdefy", draw.normal(size=(7, 14)), strict=True)))
    assert "few-rows" not in findings(findings("fit", file, *options)["few-rows"]["command"])


def test_robust_errors_are_of_a_kind_that_has_an_answer_for_a_label_seen_once(draw, write, findings):
    a, _, y = faulty("unequal-spread", draw)
    finding = findings("fit", write({"a": a, "g": ["once"] + ["p"] * 299, "y": y + 10 * a}))["unequal-spread"]
    assert finding["command"].endswith("--errors hc1")


@pytest.mark.parametrize(
    "options", [["--learning-rate", "1e-7", "--steps", "1500"], ["--batch", "2", "--epochs", "3"], ["--steps", "0"]]
)
def test_a_stopped_descent_is_shown_the_way_to_converge(write, findings, options):
    file = write({"x": [1000, 2000, 3000, 4000, 5000], "y": [2e5, 4e5, 5e5, 4e5, 5e5]})
    found = findings("descend", file, *options)
    assert list(found) == ["not-converged"]
    assert findings(found["not-converged"]["command"]) == {}


@pytest.mark.parametrize("name", ["Size", "size, m=2"])
@pytest.mark.parametrize("intercept", [["--fix", "Intercept=0"], ["--range", "Intercept=0:10:1"]])
def test_a_grid_is_moved_onto_the_minimum(draw, write, findings, intercept, name):
    size = draw.uniform(1000, 3000, 50)
    file = write({name: size, "price": 70_000 + 135 * size + 30_000 * draw.normal(size=50)})
    found = findings("grid", file, "--range", f"`{name}`=0:100:1", *intercept)
    assert list(found) == ["grid-edge"]
    assert findings(found["grid-edge"]["command"]) == {}


def test_fewer_terms_do_not_keep_a_start_or_ranges_meant_for_more(draw, write, findings):
    file = file_of(write, PLAIN, faulty("row-counter", draw))
    assert findings(findings("descend", file, "--start", "0,0,0")["row-counter"]["command"]) == {}
    ranges = ["--fix", "Intercept=0", "--range", "a=-5:5:1", "--range", "b=-5:5:1"]
    assert findings("grid", file, *ranges)["row-counter"].get("command") is None


def test_a_saved_summary_gets_only_findings_and_commands_that_need_no_rows(draw, write, command, findings):
    a, b, y = faulty("rows-dropped", draw)
    command("summarize", write({"a": a, "b": b, "c": 2 * a, "y": y + 5 * a**2}), "--save", "sums.json")
    found = findings("fit", "sums.json")
    assert list(found) == ["rows-dropped", "aliased"]
    assert found["rows-dropped"].get("command") is None
    assert list(findings(found["aliased"]["command"])) == ["rows-dropped"]


@pytest.mark.parametrize(
    "formula",
    ["y ~ a + b", "y ~ .", "y ~ a * b", "y ~ A + a + b", "y ~ poly(a, 2) + b", "y ~ 0 + b + log(a)", "y ~ a:g + g + b"],
)
@pytest.mark.parametrize("column", ["a", "g"])
def test_leaving_a_column_out_keeps_every_other_term(formula, column):
    columns = (Column("a", "number"), Column("b", "number"), Column("g", "label"), Column("y", "number"))
    design = bind(formula + " + g", columns)
    unwanted = terms_using(design, [column])
    shorter = bind(without(design, unwanted), columns)
    assert shorter.intercept == design.intercept
    assert {frozenset(t.factors) for t in shorter.terms} == {
        frozenset(t.factors) for t in design.terms if t not in unwanted
    }


def test_arrays_get_a_python_call_that_passes_them_again():
    random = np.random.default_rng(0)
    x, weights = random.uniform(-1, 1, (300, 2)), random.uniform(0.9, 1.1, 300)
    y = x[:, 0] ** 2 + x[:, 1] + random.normal(0, 0.05, 300)
    (call,) = (found.command for found in fitline.fit(x, y, weights=weights).findings if found.code == "curvature")
    better = eval(call, {"fitline": fitline, "X": x, "y": y, "weights": weights})
    assert "x1^2" in better.names and better.design.weights
    assert "curvature" not in [found.code for found in better.findings]
