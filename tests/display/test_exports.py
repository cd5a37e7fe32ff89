"""Exported expressions are run where they are meant to run, and must give `predict`'s numbers and its gaps."""

import csv
import io
import math
import shutil
import sqlite3
import subprocess
import warnings
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import psycopg
import pyarrow as pa
import pymysql
import pytest

import fitline
from fitline.display.exports import cells_of
from fitline.errors import UsageError

ROWS = 120
ODD = ["it's", 'a "b"', "back\\slash", "=1+1", "50% _*?", "<script>", "a  b", "x+-y", "東京", "north", "North"]
CASES = {
    "plain": "y ~ x + n + g",
    "through the origin": "y ~ 0 + g + x",
    "intercept only": "y ~ 1",
    "labels only": "y ~ g",
    "integers": "y ~ I(n / k) + big^3 + big:n + I(1 / 2 * k)",
    "functions": "y ~ log(x) + log2(n) + log10(k) + log1p(big) + sqrt(x) + exp(x / 9) + abs(x - 4) + x^1.5",
    "signs": "y ~ I(-x^2) + I(n - (k - x)) + I(2^-x) + I(x / (n * k))",
    "interactions": "y ~ x * g + g:h + h:n",
    "awkward text": 'y ~ odd + `select "it\'s"`',
    "numbers as labels": "y ~ C(year) + C(half) + C(tiny)",
    "booleans": "y ~ flag + C(other) + share",
    "dates": "y ~ day + moment + C(quarter)",
    "aliased": "y ~ x + twice",
    "cancelling": "y ~ poly(far, 2)",
    "log": "log(y) ~ x + g",
    "log2": "log2(y) ~ x",
    "log10": "log10(y) ~ x",
    "log1p": "log1p(y) ~ x",
    "sqrt": "sqrt(y) ~ x",
    "exp": "exp(y) ~ x",
    "waves and scales": "y ~ sin(x) + cos(2 * n) + scale(k) + I(n^-1) + I(k^x)",
    "splines": "y ~ spline(x, 5) + spline(log(n), knots=(1, 2), bounds=(0.5, 3)) + spline(k, 2):h",
    "offsets": "log(y) ~ x + offset(log(n)) + offset(share)",
    "conditions": "y ~ I(x >= 4) + I(n in (3, 5, 7)) + I(x > 2 and x != 5) + I(day < '2002-03-04') + I(not flag)",
    "three values": "y ~ I(x > 4 or n < 20) + I(not (k > 4 and flag)) + I(missing(twice) or missing(g) or big > 1e9)",
    "named labels": "y ~ I(g == 'north') + I(h != 'no') + I(odd not in ('it''s', '東京')) + I(C(year) == '2010')",
    "two labels": "y ~ I(g == h or x > 5)",
    "months": "y ~ month(day) + year(day) + weekday(moment) + I(month(day) in ('Jun', 'Jul')):x",
    "hours": "y ~ hour(moment) + quarter(day) + C(year(day)) + I(hour(moment) >= 9):x",
    "times as labels": "y ~ C(shift)",
}


def columns():
    random = np.random.default_rng(4)

    def any_of(choices):
        return [choices[place] for place in random.permutation(np.arange(ROWS) % len(choices))]

    x = random.uniform(1, 9, ROWS)
    return {
        "y": (5 + 0.1 * x + random.uniform(0, 1, ROWS)).tolist(),
        "x": x.tolist(),
        "twice": (2 * x).tolist(),
        'select "it\'s"': random.normal(size=ROWS).tolist(),
        "n": any_of(range(1, 30)),
        "k": any_of(range(2, 9)),
        "big": any_of(range(3_000_000, 2_000_000_000, 70_000_000)),
        "far": any_of(range(1_000_000, 1_000_090)),
        "g": any_of(["east", " north ", "west"]),
        "h": any_of(["no", "yes"]),
        "odd": any_of(ODD),
        "year": any_of([0, 2010, 2020]),
        "half": any_of([-1.0, 0.0, 0.5, 10.0]),
        "tiny": any_of([1e-7, 2.5e-9]),
        "flag": any_of([True, False]),
        "other": any_of([True, False]),
        "share": any_of([0.0, 0.25, 1.0]),
        "day": any_of([date(1999, 12, 25) + timedelta(days=33 * step) for step in range(60)] + [date(2000, 2, 29)]),
        "moment": any_of([datetime(2024, 2, 27) + timedelta(seconds=7654 * step) for step in range(70)]),
        "quarter": any_of([date(2020, 1, 1), date(2020, 4, 1)]),
        "shift": any_of([datetime(2020, 1, 1), datetime(2020, 1, 1, 7), datetime(2020, 7, 1, 23, 30)]),
    }


def new_rows():
    """The same rows, with a gap in each column in turn, and labels that the fit never saw."""
    new = columns()
    for place, cells in enumerate(new.values()):
        cells[place] = None
    new["g"][30], new["g"][31], new["year"][32], new["odd"][33], new["half"][34] = "south", "EAST", 201, "5", 1.0
    return new


@pytest.fixture(scope="module")
def cases():
    """For each case, the model and its predictions for the new rows."""
    with warnings.catch_warnings(action="ignore", category=fitline.FitlineWarning):
        models = {name: fitline.fit(pa.table(columns()), formula) for name, formula in CASES.items()}
        models["lasso at 0"] = fitline.fit(pa.table(columns()), "y ~ x + g", lasso=100)
        coded = "y ~ n + k + I(g != 'east') + I(missing(big) or x > 5)"
        models["codes for gaps"] = fitline.fit(pa.table(columns()), coded, missing=["3", "west", "73000000"])
        models["descent"] = fitline.descend(pa.table(columns()), "y ~ x + g")
        return {name: (m, m.predict(pa.table(new_rows()), original_scale=True)) for name, m in models.items()}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_sqlite(expression, table, declared=""):
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({', '.join(f'{quoted(name)} {declared}' for name in table)})")
    rows = [
        [str(cell) if isinstance(cell, date) else cell for cell in row] for row in zip(*table.values(), strict=True)
    ]
    database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(table))})", rows)
    found = [value for (value,) in database.execute(f"SELECT {expression} FROM t")]
    database.close()
    return found


def in_duckdb(expression, table):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("t", pa.table(table))
        return [value for (value,) in database.execute(f"SELECT {expression} FROM t").fetchall()]


def assert_same(found, predicted):
    assert [value is None for value in found] == np.isnan(predicted).tolist()
    np.testing.assert_allclose(np.array(found, float), predicted, rtol=1e-9)


EVERY_CASE = pytest.mark.parametrize("case", [*CASES, "lasso at 0", "descent", "codes for gaps"])
EITHER_DATABASE = pytest.mark.parametrize("run", [in_sqlite, in_duckdb])


@EVERY_CASE
@EITHER_DATABASE
def test_sql_gives_the_predictions(cases, case, run):
    model, predicted = cases[case]
    assert np.isnan(predicted).any() == (case != "intercept only")
    assert_same(run(fitline.export(model, "sql", original_scale=True), new_rows()), predicted)


@EVERY_CASE
def test_sql_is_right_on_a_csv_file_that_sqlite_imported_as_text(cases, case):
    model, predicted = cases[case]
    as_text = {name: ["" if cell is None else str(cell) for cell in cells] for name, cells in new_rows().items()}
    assert_same(in_sqlite(fitline.export(model, "sql", original_scale=True), as_text, "TEXT"), predicted)


def in_server(connection, quote, types, expression, table):
    """On PostgreSQL or MariaDB, with each column of the type that suits its cells."""
    kinds = {name: types[type(next(cell for cell in cells if cell is not None))] for name, cells in table.items()}
    declared = ", ".join(f"{quote}{name.replace(quote, quote * 2)}{quote} {kind}" for name, kind in kinds.items())
    with connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE t (place INTEGER, {declared})")
        rows = [(place, *row) for place, row in enumerate(zip(*table.values(), strict=True))]
        cursor.executemany(f"INSERT INTO t VALUES (%s{', %s' * len(table)})", rows)
        cursor.execute(f"SELECT {expression} FROM t ORDER BY place")
        return [value for (value,) in cursor.fetchall()]


TYPES = {float: "DOUBLE PRECISION", int: "INTEGER", str: "VARCHAR(50)", bool: "BOOLEAN", date: "DATE"}


@pytest.fixture
def in_postgresql(postgresql):
    def run(expression, table, zone="UTC", moments="TIMESTAMP"):
        connection = psycopg.connect(postgresql, options=f"-c timezone={zone}")
        return in_server(connection, '"', TYPES | {datetime: moments}, expression, table)

    return run


@pytest.fixture
def in_mariadb(mariadb):
    types = TYPES | {datetime: "DATETIME", str: "VARCHAR(50) CHARACTER SET utf8mb4"}
    return lambda expression, table: in_server(mariadb(), "`", types, expression, table)


@EVERY_CASE
@pytest.mark.parametrize("dialect", [None, "postgresql"])
def test_sql_gives_the_predictions_in_postgresql(cases, case, dialect, in_postgresql):
    model, predicted = cases[case]
    assert_same(
        in_postgresql(fitline.export(model, "sql", original_scale=True, dialect=dialect), new_rows()), predicted
    )


@EVERY_CASE
def test_each_dialect_gives_the_predictions(cases, case, in_mariadb):
    model, predicted = cases[case]
    for dialect, run in {"mysql": in_mariadb, "sqlite": in_sqlite, "duckdb": in_duckdb}.items():
        assert_same(run(fitline.export(model, "sql", original_scale=True, dialect=dialect), new_rows()), predicted)


@pytest.mark.parametrize("case", ["plain", "labels only", "integers"])
def test_sql_for_other_databases_is_an_error_in_mysql_that_names_the_dialect(cases, case, in_mariadb):
    with pytest.raises(pymysql.ProgrammingError, match="--dialect mysql"):
        in_mariadb(fitline.export(cases[case][0], "sql"), new_rows())


def test_a_missing_column_is_an_error_in_the_dialect_of_sqlite(cases):
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        in_sqlite(fitline.export(cases["plain"][0], "sql", dialect="sqlite"), {"x": [1.0], "n": [1]})


@pytest.mark.parametrize("zone", ["America/St_Johns", "Asia/Tokyo", "UTC"])
@pytest.mark.parametrize("dialect", [None, "postgresql"])
@pytest.mark.parametrize("case", ["dates", "hours", "times as labels"])
def test_a_time_with_a_zone_is_the_same_moment_in_any_session(cases, case, dialect, zone, in_postgresql):
    model, predicted = cases[case]
    table = new_rows()
    for name in ("moment", "shift"):
        table[name] = [cell and cell.replace(tzinfo=UTC) for cell in table[name]]
    assert_same(in_postgresql(fitline.export(model, "sql", dialect=dialect), table, zone, "TIMESTAMPTZ"), predicted)


@pytest.mark.parametrize(
    ("term", "x", "value"),
    [
        ("I(x^-1)", 0.0, None),
        ("I(x^-0.5)", 0.0, None),
        ("I(x^(1 / 3))", -8.0, None),
        ("I(x^0.5)", -1.0, None),
        ("sqrt(log(x))", 0.0, None),
        ("sqrt(log(x))", 0.5, None),
        ("log1p(x)", -1.0, None),
        ("I(x^x)", -2.0, 0.25),
        ("I(x^x)", 0.0, 1.0),
        ("exp(x)", -800.0, 0.0),
        ("exp(x)", 800.0, None),
        ("I(2^x)", -2000.0, 0.0),
        ("x^3", 1e-150, 0.0),
        ("x^3", 1e150, None),
        ("I(x^-2)", 1e200, 0.0),
    ],
)
def test_no_function_ends_the_query(term, x, value, in_postgresql, in_mariadb):
    model = fitline.fit(pa.table(columns()), f"y ~ {term}")
    expected = None if value is None else pytest.approx(model.coef[0] + model.coef[1] * value, rel=1e-12)
    for dialect, run in [(None, in_postgresql), (None, in_sqlite), (None, in_duckdb), ("mysql", in_mariadb)]:
        assert run(fitline.export(model, "sql", dialect=dialect), {"x": [x]}) == [expected]


def test_the_parts_of_a_date_hold_over_four_centuries():
    days = [date(1800, 1, 1) + timedelta(days=step) for step in range(0, 150_000, 29)] + [date(2000, 2, 29)]
    parts = [day.year + day.month / 13 + day.isoweekday() / 200 for day in days]
    model = fitline.fit({"d": days, "y": parts}, "y ~ year(d) + month(d) + weekday(d)")
    assert_same(in_duckdb(fitline.export(model, "sql"), {"d": days}), np.array(parts))


@pytest.mark.parametrize("options", [{}, {"type": "g=text"}])
def test_a_condition_matches_the_spellings_that_predict_does(options):
    model = fitline.fit(columns(), "y ~ I(g == 'north')", **options)
    rows = {"g": ["north", "North", "NORTH.", "northern"]}
    predicted = model.predict(rows)
    assert len(set(predicted[:3])) == 1 + len(options)
    assert_same(in_sqlite(fitline.export(model, "sql"), rows), predicted)


@pytest.mark.parametrize("to", ["sql", "excel"])
def test_what_cannot_be_exported_is_refused_by_name(to):
    with pytest.raises(fitline.FitlineError, match="g < 'p' cannot be exported"):
        fitline.export(fitline.fit(columns(), "y ~ I(g < 'p')"), to)
    with pytest.raises(UsageError, match="--dialect"):
        fitline.export(fitline.fit(B), to, dialect="oracle")


@EITHER_DATABASE
def test_sql_is_null_where_a_function_has_no_value(cases, run):
    model = fitline.fit(pa.table(columns()), "y ~ log(x) + I(n / k)")
    found = run(
        fitline.export(model, "sql"), {"x": [0.0, -1.0, math.nan, 2.0, 1.0], "n": [1] * 5, "k": [1, 1, 1, 0, 2]}
    )
    assert found == [None, None, None, None, pytest.approx(model.coef[0] + model.coef[2] / 2)]


def test_sql_matches_a_number_label_in_a_decimal_column(cases):
    model, _ = cases["numbers as labels"]
    row = {"year": [2010.0], "half": [0.5], "tiny": [1e-7]}
    stored = row | {"year": [Decimal("2010.00")], "half": [Decimal("0.500")]}
    assert_same(in_duckdb(fitline.export(model, "sql"), stored), model.predict(row))


def test_sql_of_more_terms_than_a_database_can_nest():
    values = np.random.default_rng(0).normal(size=(1100, 3))
    table = {f"x{place}": column for place, column in enumerate(values.tolist())}
    ranges, fix = {"Intercept": (0, 2, 1)}, dict.fromkeys(list(table)[1:], 0.5)
    model = fitline.grid(table, "x0 ~ .", ranges=ranges, fix=fix)
    assert_same(in_sqlite(fitline.export(model, "sql"), table), model.coef[0] + values[1:].sum(axis=0) / 2)
    with pytest.raises(fitline.FitlineError, match="limit is 8,192"):
        fitline.export(model, "excel")


@pytest.fixture(scope="module")
def recalculated(cases, tmp_path_factory):
    """A sheet for each case, with the formula filled down, as LibreOffice works it out."""
    from openpyxl.formula.translate import Translator

    if not (office := shutil.which("soffice")):
        pytest.skip("LibreOffice is not on PATH")
    folder, book, new = tmp_path_factory.mktemp("sheets"), openpyxl.Workbook(), new_rows()
    for case, (model, _) in cases.items():
        sheet, filled = book.create_sheet(case), Translator(fitline.export(model, "excel", original_scale=True), "Z2")
        for row in range(50):
            sheet[f"Z{row + 2}"] = filled.translate_formula(f"Z{row + 2}")
            for name, address in cells_of(model).items():
                cell = sheet[address].offset(row=row)
                cell.value = new[name][row]
                cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
    book.save(folder / "in.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    call = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "out", folder / "in.xlsx"]
    subprocess.run(call, check=True, capture_output=True, timeout=180)
    return openpyxl.load_workbook(folder / "out" / "in.xlsx", data_only=True)


@EVERY_CASE
def test_the_cell_formula_gives_the_predictions(cases, recalculated, case):
    found = [cell.value for cell in recalculated[case]["Z"][1:]]
    assert_same([None if value == "#N/A" else value for value in found], cases[case][1][:50])


def test_the_command_prints_the_bare_formula_and_says_the_rest_apart(command):
    fitline.fit(fitline.sample(), "log(price) ~ size + district", save="model.json")
    printed = command("export", "model.json", "--to", "excel")
    assert printed.stdout == fitline.export("model.json", "excel") + "\n"
    assert printed.stderr == "A2 holds size; B2 holds district. It predicts log(price).\n"
    assert command("export", "model.json", "--to", "sql", "--original-scale").stderr == "It predicts price.\n"


B = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 5]}


def named(name):
    return fitline.fit({name: B["x"], "y": B["y"]})


def test_csv_has_full_precision_and_keeps_a_name_as_text():
    _, slope = csv.DictReader(io.StringIO(fitline.export(named('=HYPERLINK("a,b")'), "csv")))
    assert slope["name"] == '\'=HYPERLINK("a,b")'
    assert [float(slope[key]) for key in ("estimate", "stderr", "p")] == pytest.approx(
        [0.6, 0.28284271247, 0.12402706266], rel=1e-10
    )


def test_markdown_keeps_a_name_as_text():
    from markdown_it import MarkdownIt

    page = MarkdownIt().enable("table").render(fitline.export(named(r"a|b _c_ <i> *d* \| [e](f) &amp;"), "markdown"))
    assert r"a|b _c_ &lt;i&gt; *d* \| [e](f) &amp;amp;</td>" in page
    assert page.count("<td") == 14 and ">0.6</td>" in page


def test_latex_keeps_a_name_as_text():
    row = fitline.export(named(r"[a] 5% $_\input{x}&"), "latex").splitlines()[5]
    assert row.startswith(r"{[}a{]} 5\% \$\_\textbackslash{}input\{x\}\& & $0.6$ & $0.2828$ & ")


def test_a_table_has_the_digits_that_cancelling_terms_need():
    model = fitline.fit({"x": [1.7e9 + x / 7 for x in B["x"]], "y": B["y"]})
    intercept, slope = (float(row.split("|")[2]) for row in fitline.export(model, "markdown").splitlines()[2:])
    assert intercept + slope * (1.7e9 + 3 / 7) == pytest.approx(4, abs=1e-4)


def test_a_penalised_table_has_no_tests():
    assert fitline.export(fitline.fit(B, ridge=1), "csv").splitlines()[0] == "name,estimate"


def test_a_scale_that_cannot_be_honoured_is_refused():
    with pytest.raises(UsageError, match="for sql and excel"):
        fitline.export(fitline.fit(B, "log(y) ~ x"), "csv", original_scale=True)
    with pytest.raises(UsageError, match="cannot undo"):
        fitline.export(fitline.fit(B, "I(y / 2) ~ x"), "sql", original_scale=True)
