"""From an awkward file to the fit or the message that a user sees, with the awkward row at the top and far down."""

import gzip
import json
import os
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sources.reading import B_COLUMNS, B

import fitline
from fitline.sources.table import Table

pytestmark = pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")
LINE = [2.2, 0.6]
HC3 = [1.6892366347, 0.4297602559]


@pytest.fixture(params=[1, 1000], ids=["top", "deep"])
def copies(request, small_partitions):
    """How many times B's five rows come before the awkward one."""
    return request.param


def fitted(result):
    assert result.exit_code == 0, result.stderr
    fit = json.loads(result.stdout)
    return [term["estimate"] for term in fit["terms"]], fit["rows"]["used"], fit["rows"]["dropped"]


def line(used, dropped=0):
    return pytest.approx(LINE, rel=1e-12), used, dropped


def test_a_late_decimal_is_kept(write, small_partitions):
    model = fitline.fit(write("x,y\n" + B * 4000 + "2.5,1000\n"))
    assert model.coef == pytest.approx([2.28717134661, 0.58754695048], rel=1e-10)


def test_a_column_that_starts_empty_holds_numbers(write, command):
    assert fitted(command("fit", write("x,y\n" + ",1\n" * 100_000 + B), "--json")) == line(5, 100_000)


def test_a_file_without_a_header_loses_no_row(write, command, copies):
    assert fitted(command("fit", write(B * copies), "--json")) == line(5 * copies)


@pytest.mark.parametrize("note", ['3" pipe', '"two\n9,9,lines"', "", "NA"])
def test_nothing_in_an_unused_column_costs_a_row(write, command, copies, note):
    path = write("x,y,note\n" + B.replace("\n", ",a\n") * copies + B.replace("\n", f",{note}\n") * copies)
    assert fitted(command("fit", path, "y ~ x", "--json")) == line(10 * copies)


def test_gaps_are_dropped_and_counted_by_column(write, copies):
    gaps = ["NA", "n/a", "NaN", "null", "?", ".", "***", "#N/A", "#DIV/0!", ""]
    path = write("x,y\n" + B * (copies + 2) + "".join(f"{gap},7\n" for gap in gaps) + "1,NA\n")
    with pytest.warns(fitline.FitlineWarning):
        fit = fitline.fit(path).to_dict()
    assert [term["estimate"] for term in fit["terms"]] == pytest.approx(LINE, rel=1e-12)
    assert (fit["rows"], fit["gaps"]) == ({"used": 5 * copies + 10, "dropped": 11, "excluded": 0}, {"x": 10, "y": 1})


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("about 1200,3", ', column x: "about 1200" is not a number'),
        ("3+,3", ', column x: "3+" is not a number'),
        ("inf,3", ", column x"),
        ('"1,234",3', ', column x: "1,234" could have a decimal mark or a thousands mark'),
        ('1,"3', ": a quote opens and never closes"),
        ("1,2,3", ": 3 fields, but the table has 2"),
        ("1", ": 1 field, but the table has 2"),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_bad_row_stops_the_command_at_its_true_line(write, command, copies, row, said, pack):
    path = write(pack(("Title\r\nx,y\r\n\r\n" + B * copies + row + "\n" + B * copies).encode()))
    result = command("fit", path.name, "--save", "model.json")
    assert (result.exit_code, result.stdout, os.listdir()) == (1, "", ["data.csv"])
    assert f"data.csv, line {5 * copies + 4}{said}" in " ".join(result.stderr.split())


def test_labels_spelled_like_gaps_are_labels_until_called_missing(write, command, copies):
    path = write("g,y\n" + "EU,10\nEU,12\n" * 3 * copies + ",99\nNA,1\nNA,3\nNone,20\n None ,24\n")
    assert fitted(command("fit", path, "--json")) == (pytest.approx([11, -9, 11]), 6 * copies + 4, 1)
    assert fitted(command("fit", path, "--json", "--missing", "NA")) == (pytest.approx([11, 11]), 6 * copies + 2, 3)


def test_numbers_as_people_write_them_are_fitted(write, copies):
    rows = '"$1,200",1200\n(45.00),-45\n58.1%,0.581\n"1,234.5",1234.5\n'
    assert fitline.fit(write("x,y\n" + "1.5,1.5\n" * 5 * copies + rows)).coef == pytest.approx([0, 1], abs=1e-12)


def test_dates_are_days_and_a_doubtful_order_is_asked_for(write, command, copies):
    path = write("x,y\n" + "".join(f"0{int(row[0]) + 1}/01/1970{row[1:]}\n" for row in B.split()) * copies)
    assert "--date-order" in command("fit", path, "y ~ x").stderr
    assert fitted(command("fit", path, "y ~ x", "--date-order", "dmy", "--json")) == line(5 * copies)


def test_row_names_dates_and_identifiers_are_left_out(write, copies):
    rows = (f"{i},2020-01-{i % 28 + 1:02},id{i},{row}\n" for i, row in enumerate(B.split() * copies))
    model = fitline.fit(write(",day,code,x,y\n" + "".join(rows)))
    assert (list(model.names), model.coef) == (["Intercept", "x"], pytest.approx(LINE))


def test_names_match_loosely_but_never_doubtfully(write):
    path = write("Size,Price ,a,a\n" + B.replace("\n", ",1,2\n"))
    assert fitline.fit(path, "price ~ size").coef == pytest.approx(LINE)
    with pytest.raises(fitline.FitlineError, match="Did you mean Price"):
        fitline.fit(path, "prise ~ size")
    with pytest.raises(fitline.FitlineError, match="columns 3 and 4"):
        fitline.fit(path, "price ~ a")


def test_the_index_of_a_sorted_frame_is_not_the_target():
    assert fitline.fit(pd.DataFrame(B_COLUMNS).sort_values("y", ascending=False)).coef == pytest.approx(LINE)


def test_a_label_column_past_the_term_limit_is_refused(write):
    with pytest.raises(fitline.FitlineError, match="5,000"):
        fitline.fit(write("g,y\n" + "".join(f"shop {i},{i % 7}\n" for i in range(50_000))), "y ~ g")


def test_hive_keys_are_fitted_and_empty_files_change_nothing(write, command, tmp_path):
    write("x,y\n" + B, "sales/region=east/a.csv")
    write("x,y\n", "sales/region=north/a.csv")
    (tmp_path / "sales/region=west").mkdir()
    higher = pa.table({"y": [y + 10 for y in B_COLUMNS["y"]], "x": B_COLUMNS["x"]})
    pq.write_table(higher, tmp_path / "sales/region=west/a.parquet")
    assert fitted(command("fit", "sales", "y ~ x + region", "--json")) == (pytest.approx([*LINE, 10]), 10, 0)


def test_a_damaged_file_is_named_and_nothing_is_written(write, command, tmp_path):
    pq.write_table(pa.table(B_COLUMNS), tmp_path / "whole.parquet")
    for name, content in {
        "cut.parquet": (tmp_path / "whole.parquet").read_bytes()[:-9],
        "cut.csv.gz": gzip.compress(("x,y\n" + B * 30_000).encode())[:-30],
        "cut.xlsx": b"PK\x03\x04" + bytes(99),
        "program.exe": bytes(range(256)) * 9,
    }.items():
        result = command("fit", write(content, name).name, "--save", "model.json")
        assert (result.exit_code, name in result.stderr, os.path.exists("model.json")) == (1, True, False)


def test_a_file_that_changes_between_passes_stops_the_fit(write, command, monkeypatch):
    path, partitions, passes = write("x,y\n" + B * 20_000), Table.partitions, []

    def change_before_the_second(source, request):
        if passes:
            path.write_text("x,y\n" + B * 20_001)
        passes.append(request)
        return partitions(source, request)

    monkeypatch.setattr(Table, "partitions", change_before_the_second)
    result = command("fit", path.name, "--errors", "hc3", "--save", "model.json", "--rows", "rows.csv")
    assert (result.exit_code, result.stdout, os.listdir()) == (1, "", ["data.csv"])
    assert "data.csv changed while it was being read" in result.stderr


def piped(content, folder, *words):
    command = [sys.executable, "-m", "fitline", "fit", "-", *words]
    run = subprocess.run(command, input=content, capture_output=True, env=os.environ | {"TMPDIR": str(folder)})
    assert os.listdir(folder) == []
    return run


def test_standard_input_serves_two_passes_and_leaves_no_file(tmp_path):
    content = gzip.compress(("x,y\n" + ",1\n" * 50_000 + B).encode())
    run = piped(content, tmp_path, "--errors", "hc3", "--json")
    assert [term["stderr"] for term in json.loads(run.stdout)["terms"]] == pytest.approx(HC3, rel=1e-9)


def test_a_bad_cell_in_standard_input_has_its_line_and_leaves_no_file(tmp_path):
    run = piped(("x,y\n" + B * 1000 + "six,7\n").encode(), tmp_path)
    assert (run.returncode, b"standard input, line 5002, column x" in run.stderr) == (1, True)


@pytest.mark.parametrize("label", ["01", "2.50", "TRUE"])
def test_a_label_that_looks_like_a_value_is_known_again_in_rows_of_its_own(label):
    model = fitline.fit({"g": [label, "a", "b"] * 2, "y": [7, 1, 2, 9, 1, 2]}, "y ~ g")
    assert model.predict({"g": [label]}) == pytest.approx([8])
