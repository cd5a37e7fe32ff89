"""Small files that are read together give what they give one by one."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from sources.reading import batches, opened, read

import fitline
from fitline.errors import FitlineError
from fitline.sources.base import Request
from fitline.sources.formats import folder

FILES = 12


def text_of(number):
    return "g,x,y\n" + "".join(f"{'ab'[row % 2]},{number}.5,{row + number * row}\n" for row in range(8))


def outcome(path):
    """Every row with its place, and the lines passed over; or else the error."""
    try:
        source, rows = opened(path), []
        for batch in batches(source, Request(("x", "y"), ("g",))):
            codes, names = batch.labels["g"]
            numbers = np.column_stack([batch.numbers["x"], batch.numbers["y"]]).astype(float)
            rows += [(batch.where(row), names[codes[row]], str(numbers[row])) for row in range(batch.rows)]
    except FitlineError as error:
        return str(error)
    return rows, source.passed


CHANGES = {
    "none": lambda text: text,
    "no last line end": str.rstrip,
    "blank lines": lambda text: text.replace("\nb", "\n\nb") + "\n",
    "no rows": lambda text: "g,x,y\n",
    "CRLF below the header": lambda text: text.replace("\n", "\r\n").replace("\r", "", 1),
    "a gap": lambda text: text + "a,NA,\n",
    "a word": lambda text: text + "a,six,1\nb,1,2\n",
    "a short row": lambda text: text + "a,1",
    "a note": lambda text: text + "Source: the office of statistics,,\n",
    "a total": lambda text: text + "Total,44,168\n",
    "another table": lambda text: text + "\nk,u,v\na,1,2\nb,3,4\n",
    "a quote left open": lambda text: text + '"a,1,2\n',
    "a quote that closes": lambda text: text.replace("y\n", 'y\na",1,2\n'),
    "a quoted line break": lambda text: text + '"a\nb",1,2\n',
    "another order": lambda text: text.replace("g,x,y", "g,y,x"),
    "UTF-8": lambda text: text + "é,1,2\n",
    "cp1252": lambda text: (text + "é,1,2\n").encode("cp1252"),
}
PAIRS = [*((name, "none") for name in CHANGES), ("a quote left open", "a quote that closes"), ("cp1252", "UTF-8")]


@pytest.mark.parametrize("changes", PAIRS, ids=" and ".join)
def test_text_files_together_are_read_as_they_are_apart(write, tmp_path, monkeypatch, changes):
    for number in range(FILES):
        write(CHANGES[changes[number - 5] if number in (5, 6) else "none"](text_of(number)), f"{number:02}.csv")
    monkeypatch.setattr(folder, "RUN_FILES", 4)
    together = outcome(tmp_path)
    monkeypatch.setattr(folder, "MANY_FILES", 1000)
    assert together == outcome(tmp_path)


@pytest.fixture(params=["csv", "parquet"])
def parts(request, write, tmp_path):
    """Gives the folder, the name of the file with a wild row, and that row's place."""
    random = np.random.default_rng(0)
    for number in range(FILES):
        x = random.normal(size=30)
        y = 2 * x + random.normal(size=30) + 100 * ((np.arange(30) == 3) & (number == 7))
        path = write("", f"parts/k={number % 3}/{number:02}.{request.param}")
        (pa.csv.write_csv if request.param == "csv" else pq.write_table)(pa.table({"x": x, "y": y}), path)
    return tmp_path / "parts", f"k=1/07.{request.param}", "line 5" if request.param == "csv" else "row 4"


def test_small_files_are_one_partition_and_keep_their_keys(parts):
    first, others = batches(opened(parts[0]), Request(("x", "k")))
    assert (first.rows, others.numbers["k"].tolist()) == (30, [0] * 90 + [1] * 120 + [2] * 120)


@pytest.mark.parametrize("options", [{}, {"where": "x > -9 and k > 0"}, {"by": "k"}])
def test_findings_and_rows_name_the_true_file_and_line(parts, tmp_path, options):
    path, name, place = parts
    result = fitline.fit(path, "y ~ x", rows=tmp_path / "rows.csv", **options)
    model = result["1"] if "by" in options else result
    assert any(f"{name}, {place}" in finding.message for finding in model.findings)
    wild = max(pa.csv.read_csv(tmp_path / "rows.csv").to_pylist(), key=lambda row: row["y"])
    assert (wild["file"], wild["line"]) == (f"{path}/{name}", int(place[-1]))


def test_a_parquet_file_unlike_the_others_is_read_by_itself(tmp_path):
    for number in range(FILES):
        columns = {"y": [0.5], "x": [6.0]} if number == 6 else {"x": [number], "y": [0.5]}
        pq.write_table(pa.table(columns), tmp_path / f"{number:02}.parquet")
    assert [x for batch in batches(opened(tmp_path), Request(("x",))) for x in batch.numbers["x"]] == [*range(FILES)]


def test_keys_can_be_read_without_any_of_the_files_columns(parts):
    keys = [key for batch in batches(opened(parts[0]), Request(("k",))) for key in batch.numbers["k"]]
    assert keys == [0] * 120 + [1] * 120 + [2] * 120


def test_parquet_files_with_different_categories_keep_their_labels(tmp_path):
    for number in range(FILES):
        labels = pa.array([f"n{number}", "all"]).dictionary_encode()
        pq.write_table(pa.table({"g": labels}), tmp_path / f"{number:02}.parquet")
    assert read(tmp_path)["g"] == [label for number in range(FILES) for label in (f"n{number}", "all")]


def test_a_small_file_that_changes_is_an_error(parts):
    source, path = opened(parts[0]), parts[0] / parts[1]
    path.write_bytes(path.read_bytes() + b"1,2\n")
    with pytest.raises(FitlineError, match="changed while"):
        batches(source, Request(("x",)))
