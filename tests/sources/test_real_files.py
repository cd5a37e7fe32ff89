"""Files as people publish them, against R's fits and against what pandas reads when it is told everything."""

import json

import pandas as pd
import pytest
from sources.reading import opened, read, skipped

TOLD = {
    "real/winequality-red.csv": {"sep": ";"},
    "real/auto-mpg.data": {"sep": r"\s+", "header": None, "na_values": "?"},
    "real/ames_train.csv": {},
    "real/Advertising.csv": {},
    "real/AirQualityUCI.csv": {"sep": ";", "decimal": ","},
    "real/gistemp_global.csv": {"skiprows": 1, "na_values": "***"},
    "real/SeoulBikeData.csv": {},
    "real/insurance.csv": {},
    "real/real_estate_valuation.xlsx": None,
    "course/boston_housing.data": {"sep": r"\s+", "header": None},
    "course/population_profit.txt": {"header": None},
}


def assert_agrees(result, expected):
    assert result.exit_code == 0, result.stderr
    fit = json.loads(result.stdout)
    for figure in ("estimate", "stderr"):
        found = {term["name"]: term[figure] for term in fit["terms"]}
        assert found == pytest.approx(expected[figure], rel=1e-8, abs=0)
    assert (fit["r2"], fit["sigma"]) == pytest.approx((expected["r2"], expected["sigma"]), rel=1e-8)
    return fit


@pytest.mark.parametrize("number", range(11))
def test_published_files_give_the_fits_that_r_gives(reference, command, number):
    case = json.loads((reference / "real/expected.json").read_text())[number]
    result = command("fit", reference / "real" / case["file"], case["formula"], *case["options"], "--json")
    fit = assert_agrees(result, case)
    assert (fit["rows"]["used"], fit["aliased"]) == (case["rows_used"], case["aliased"])


def test_boston_is_read_from_aligned_columns_with_no_header(reference, command):
    case = json.loads((reference / "course/boston_expected.json").read_text())
    names = case["names"]
    result = command("fit", reference / "course/boston_housing.data", case["formula"], "--names", names, "--json")
    assert assert_agrees(result, case["plain"])["r2"] == pytest.approx(0.74064266410941, rel=1e-13)


@pytest.mark.parametrize("name", TOLD)
def test_the_numbers_are_found_without_options(reference, name):
    path, told = reference / name, TOLD[name]
    frame = pd.read_excel(path, engine="openpyxl") if told is None else pd.read_csv(path, **told)
    frame = frame.dropna(how="all").dropna(how="all", axis=1).select_dtypes("number")
    expected = [[None if value != value else value for value in column] for _, column in frame.items()]
    numbers = [column.name for column in opened(path).columns if column.kind == "number"]
    assert list(read(path, numbers).values()) == expected


def test_accounting_numbers_add_up(reference):
    table = pd.DataFrame(read(reference / "real/financial_sample.csv", ["Sales", "COGS", "Profit"], ["Discount Band"]))
    assert (table["Sales"] - table["COGS"] - table["Profit"]).abs().max(skipna=False) < 0.02
    assert (len(table), table["Profit"].min() < 0) == (700, True)
    assert set(table["Discount Band"]) == {"None", "Low", "Medium", "High"}


def test_row_labels_dates_and_names_are_skipped(reference):
    assert skipped(reference / "real/Advertising.csv") == ["column 1"]
    assert skipped(reference / "real/SeoulBikeData.csv") == ["Date"]
    assert skipped(reference / "real/ames_train.csv") == []
