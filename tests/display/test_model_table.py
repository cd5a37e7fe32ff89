import csv
import io
import shutil
import subprocess

import numpy as np
import openpyxl
import pytest

import fitline
from fitline.errors import FitlineError, UsageError

# By hand: y = 2.2 + 0.6 x, with errors 0.938 and 0.283, p 0.10 and 0.12, and R² 0.6. Through 0, the slope is 1.2.
B = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}
GREEK = "".join(map(chr, [*range(0x391, 0x3A2), *range(0x3A3, 0x3AA), *range(0x3B1, 0x3CA)]))
NAMES = [GREEK[:24], GREEK[24:], "ηλικία ΐ x̄", "CO₂ m² ≥ 5 µg ±1 °C €", r"[a] 5% $_\input{x}&#~^", "=1+1", "<r>&</r>"]


def rows_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.fixture(scope="module")
def awkward():
    random = np.random.default_rng(0)
    table = {name: random.normal(size=30) for name in NAMES}
    return fitline.fit(table | {"Δy": 9 * table[NAMES[0]] + random.normal(size=30)})


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    return fitline.sample("sales", out=tmp_path_factory.mktemp("table") / "sales.csv")


def test_the_table_has_estimates_errors_stars_and_the_fit():
    rows = rows_of(fitline.table(B, "y ~ x", "y ~ 0 + x"))
    assert rows[1:3] == ["(1) (2)", "y y"]
    assert rows[4:8] == ["x 0.600 1.20**", "(0.283) (0.176)", "Intercept 2.20", "(0.938)"]
    assert {"Rows 5 5", "R² 0.600", "R² about zero 0.921", "Errors classical classical"} <= set(rows)
    assert rows[-2:] == ["Standard errors are in brackets.", "* p < 0.05, ** p < 0.01, *** p < 0.001."]


def test_digits_and_stars_are_chosen():
    text = fitline.table(B, "y ~ 0 + x", digits=5, no_stars=True)
    assert "x 1.2000" in rows_of(text) and "(0.17581)" in text and "*" not in text


@pytest.mark.parametrize(("scale", "written"), [(1e6, "600,000"), (1e-9, "6.00e-10"), (1.6666, "1.00"), (-1, "-0.600")])
def test_numbers_of_any_size_keep_their_digits(scale, written):
    assert f"x {written}" in rows_of(fitline.table(B | {"y": np.multiply(B["y"], scale)}, "y ~ x"))


def test_saved_models_give_the_table_of_their_data(command, sales):
    formulas = ["sales ~ price", "log(sales) ~ price + promotion | store"]
    for name, formula in zip(("a.json", "b.json"), formulas, strict=True):
        command("fit", sales, formula, "--cluster", "store", "--save", name)
    direct = command("table", sales, *formulas, "--cluster", "store").stdout
    assert command("table", "a.json", "b.json").stdout == direct
    assert {"store effects no yes", "Errors: clustered by store."} <= set(rows_of(direct))


def test_each_kind_of_fit_says_what_it_is(sales):
    models = {
        "iv": fitline.fit(sales, "sales ~ 1 | price ~ region"),
        "lasso": fitline.fit(sales, "sales ~ price", lasso=0.5),
        "short": fitline.descend(sales, "sales ~ price", learning_rate=0.001, steps=2),
        "median": fitline.fit(sales, "sales ~ price", quantile=0.5, where="promotion == 1"),
    }
    rows = rows_of(fitline.table(models))
    assert {"iv lasso short median", "Instruments region", "Where promotion == 1", "Errors classical kernel"} <= set(
        rows
    )
    assert "Method two-stage least squares lasso, penalty 0.5 gradient descent, stopped short median regression" in rows


def test_each_group_gets_a_column(sales):
    assert "east north south" in rows_of(fitline.table(fitline.fit(sales, "sales ~ price", by="region")))


def test_an_aliased_term_has_no_number_and_what_it_repeats_has_no_stars():
    rows = rows_of(fitline.table(B | {"z": B["x"]}, "y ~ 0 + x + z"))
    assert {"x 1.20†", "z aliased"} <= set(rows)


def test_csv_has_bare_numbers_and_inert_names(awkward):
    rows = list(csv.reader(io.StringIO(fitline.table(awkward, to="csv"))))
    found = {(name, statistic): value for name, statistic, value in rows}
    assert float(found["'=1+1", "estimate"]) == awkward.term("=1+1").estimate
    assert float(found["'=1+1", "stderr"]) == awkward.term("=1+1").stderr
    assert found[NAMES[0], "mark"] == "***"


def test_html_and_markdown_keep_names_as_text(awkward):
    page = fitline.table(awkward, to="html")
    assert "&lt;r&gt;&amp;&lt;/r&gt;" in page and "<r>" not in page and page.isascii()
    assert r"| \<r\>\&\</r\> |" in fitline.table(awkward, to="markdown")


def test_the_result_is_also_a_frame():
    frame = fitline.table(B, "y ~ x", "y ~ 0 + x").to_pandas()
    assert frame.model.tolist() == [1, 1, 2] and frame.estimate.tolist() == pytest.approx([2.2, 0.6, 1.2])


def test_the_latex_compiles_with_no_package(awkward, tmp_path):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("pdflatex or pdftotext is not on PATH")
    aliased = fitline.fit(B | {"z": B["x"], "y": np.multiply(B["y"], 1e-9)}, "y ~ x + z")
    tables = [fitline.table(awkward, aliased, to="latex"), fitline.export(awkward, "latex")]
    body = "\n\n\\newpage".join(rf"\tiny {table}" for table in tables)
    (tmp_path / "t.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}", "utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "t.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-800:]
    assert b"Missing character" not in (tmp_path / "t.log").read_bytes()
    printed = subprocess.run(["pdftotext", "t.pdf", "-"], cwd=tmp_path, capture_output=True, check=True).stdout.decode()
    assert printed.replace(" ", "").count("αβγδεζηθικλ") == printed.count("5% $") == 2


def test_latex_says_what_other_letters_need():
    assert fitline.table(fitline.fit({"年齢": B["x"], "y": B["y"]}), to="latex").startswith(
        "% Some letters here need Xe"
    )


def test_the_workbook_holds_numbers_as_numbers_and_text_as_text(awkward, tmp_path):
    fitline.table(awkward, out=tmp_path / "t.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows)
    assert (rows[0][1].value, rows[0][1].data_type) == ("(1)", "s")
    assert [(name.value, name.data_type) for name, _ in rows[2:16:2]] == [(name, "s") for name in NAMES]
    estimate, error = rows[2][1], rows[3][1]
    assert (estimate.value, error.value) == pytest.approx((awkward.coef[1], awkward.stderr[1]), rel=1e-15)
    assert (estimate.number_format, error.number_format) == ('#,##0.00"***"', '"("#,##0.000")"')


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["a.json", "--to", "xlsx"], 2, "needs a file"),
        (["a.json", "--to", "latex", "--out", "t.xlsx"], 2, "Leave out --to"),
        (["a.json", "--out", "t.docx"], 2, "choose with --to"),
        (["a.json", "--out", "a.json", "--to", "text"], 2, "would overwrite the input"),
        (["a.json", "--errors", "hc1"], 2, "--errors shapes a fit"),
        (["houses.csv"], 2, "formulas must follow"),
        (["price ~ size", "houses.csv"], 2, "the data and then its formulas"),
        (["a.json", "price ~ size"], 1, "is a saved model"),
        (["a.json", "b.json"], 1, "Cannot read b.json"),
    ],
)
def test_a_wrong_call_gets_one_message(command, words, status, message):
    fitline.fit(fitline.sample(out="houses.csv"), "price ~ size", save="a.json")
    result = command("table", *words)
    assert (result.exit_code, result.stdout) == (status, "") and message in result.stderr


def test_only_models_are_taken_and_not_too_many():
    with pytest.raises(FitlineError, match="no model"):
        fitline.table(fitline.summarize(B))
    with pytest.raises(UsageError, match="up to 100 models"):
        fitline.table([fitline.fit(B)] * 101)
