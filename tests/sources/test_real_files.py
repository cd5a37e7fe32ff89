"""Files as people publish them, against what pandas reads when it is told everything."""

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


@pytest.mark.parametrize("name", TOLD)
def test_the_numbers_are_found_without_options(reference, name):
    path, told = reference / name, TOLD[name]
    frame = pd.read_excel(path) if told is None else pd.read_csv(path, float_precision="round_trip", **told)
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
