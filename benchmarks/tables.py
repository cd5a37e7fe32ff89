"""Tables as people have them: tidied numbers, frames, labels and a workbook."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import polars_ds as pds
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from pyarrow import csv
from race import Peer, linear_data, race, report

import fitline

ROWS = 10**6
NAMES = [f"x{j}" for j in range(10)]
QUERY = pds.lin_reg(*NAMES, target="y", add_bias=True)


def table(rows):
    """Amounts of up to five figures, to the cent."""
    features, target = linear_data(rows, len(NAMES), "F")
    return (pl.DataFrame(features, schema=NAMES).with_columns(y=target) * 1000).select(pl.all().round(2))


def slopes(data, **options):
    return fitline.fit(data, **options).coef[1 : 1 + len(NAMES)]


def with_polars(frame):
    return frame.lazy().select(QUERY).collect().item().to_numpy()[:-1]


def with_statsmodels(frame):
    features = pd.get_dummies(frame.drop(columns="y"), drop_first=True, dtype=float)
    return sm.OLS(frame["y"], sm.add_constant(features)).fit().params[NAMES]


def text_files(frame, folder):
    clean, commas, dollars = (folder / f"{name}.csv" for name in ("clean", "commas", "dollars"))
    frame.write_csv(clean, float_precision=2)
    frame.write_csv(commas, float_precision=2, separator=";", decimal_comma=True)
    peers = {
        "Polars + polars-ds": Peer(lambda: with_polars(pl.read_csv(clean))),
        "pyarrow, only parsing": Peer(lambda: csv.read_csv(clean), 1 / 1.25, agrees=False),
    }
    race("a clean CSV, 1M x 10", lambda: slopes(clean), peers)
    cleanly = {"the same table written cleanly": Peer(lambda: slopes(clean), 0.5)}
    polars = Peer(lambda: with_polars(pl.read_csv(commas, separator=";", decimal_comma=True)))
    race("decimal commas, 1M x 10", lambda: slopes(commas), cleanly | {"Polars + polars-ds": polars})
    for names in (["x0", "y"], frame.columns):
        money = (pl.Series(name, [f"${value:,.2f}" for value in frame[name]]) for name in names)
        frame.with_columns(money).write_csv(dollars, float_precision=2)
        stripped = pl.col(names).str.replace_all("[$,]", "").cast(float)
        polars = Peer(lambda stripped=stripped: with_polars(pl.read_csv(dollars).with_columns(stripped)))
        work = f"{len(names)} columns like $1,234.50, 1M x 10"
        race(work, lambda: slopes(dollars), cleanly | {"Polars + polars-ds": polars})


def frames(frame):
    pandas = frame.to_pandas()
    peers = {"statsmodels": Peer(lambda: with_statsmodels(pandas), 10), "polars-ds": Peer(lambda: with_polars(frame))}
    for library, data in (("pandas", pandas), ("Polars", frame)):
        race(f"a {library} frame, 1M x 10", lambda data=data: slopes(data), peers)
        tracemalloc.start()
        slopes(data)
        peak, size = tracemalloc.get_traced_memory()[1] / 1e6, frame.estimated_size() / 1e6
        tracemalloc.stop()
        verdict = f"the frame is {size:.0f} MB" + ", MISSED" * (peak > size / 4)
        report(f"extra memory, a {library} frame", f"{peak:.0f} MB", verdict)


def labels(frame):
    data = frame.to_pandas()
    codes = np.random.default_rng(1).integers(200, size=len(data))
    data.insert(len(NAMES), "shop", pd.Categorical.from_codes(codes, [f"shop {n:03}" for n in range(200)]))
    features = data.drop(columns="y")
    glum = GeneralizedLinearRegressor(alpha=0, drop_first=True)
    peers = {
        "glum": Peer(lambda: glum.fit(features, data["y"]).coef_[: len(NAMES)], 3),
        "statsmodels": Peer(lambda: with_statsmodels(data), 20),
    }
    race("10 numbers and 200 labels, 1M rows", lambda: slopes(data), peers, rounds=1)


def workbook(frame, folder):
    book, path = openpyxl.Workbook(write_only=True), folder / "book.xlsx"
    sheet = book.create_sheet()
    for row in (frame.columns, *frame.head(50_000).iter_rows()):
        sheet.append(row)
    book.save(path)
    peer = Peer(lambda: with_statsmodels(pd.read_excel(path, engine="calamine")), 1)
    race("a workbook, 50,000 x 10", lambda: slopes(path), {"pandas with calamine + statsmodels": peer}, rounds=3)


def main():
    frame = table(ROWS)
    with tempfile.TemporaryDirectory() as folder:
        for files in (text_files, workbook):
            files(frame, Path(folder))
    frames(frame)
    labels(frame)


if __name__ == "__main__":
    main()
