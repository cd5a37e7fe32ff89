"""The other programs of `files.py`, each a whole process: `file_peers.py NAME PATH...` prints its answer as JSON."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

FEATURES = [f"x{number}" for number in range(1, 11)]
COLUMNS = [*FEATURES, "y"]
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def _pandas(path):
    import pandas as pd

    return pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)


def _polars(path):
    import polars as pl

    return pl.scan_csv(path) if path.endswith(".csv") else pl.scan_parquet(path)


def generate(rows, csv, parquet):
    import polars as pl
    from race import linear_data

    features, target = linear_data(int(rows), len(FEATURES))
    table = pl.DataFrame(features.round(4), FEATURES, orient="row").with_columns(y=target.round(4))
    table.write_csv(csv)
    table.write_parquet(parquet)


def repeat_parquet(path, times, out):
    import polars as pl

    pl.scan_parquet([path] * int(times)).sink_parquet(out, row_group_size=1 << 17)


def statsmodels(path):
    import statsmodels.api as sm

    table = _pandas(path)
    result = sm.OLS(table["y"], sm.add_constant(table[FEATURES])).fit()
    result.summary()
    return result.params.tolist()


def polars_ds(path):
    import polars_ds as pds

    *slopes, intercept = _polars(path).select(pds.lin_reg(*FEATURES, target="y", add_bias=True)).collect().item()
    return [intercept, *slopes]


def duckdb(path):
    import duckdb
    import numpy as np

    duckdb.sql("set enable_progress_bar = false")
    columns = ["1", *COLUMNS]
    upper = np.triu_indices(len(columns))
    products = ", ".join(f"sum({columns[i]} * {columns[j]})" for i, j in zip(*upper, strict=True))
    table = duckdb.read_csv(path) if path.endswith(".csv") else duckdb.read_parquet(path)
    sums = np.zeros((len(columns), len(columns)))
    sums[upper] = sums.T[upper] = table.aggregate(products).fetchall()[0]
    return np.linalg.solve(sums[:-1, :-1], sums[:-1, -1]).tolist()


def parse_polars(path):
    import polars as pl

    return _polars(path).select(pl.all().sum()).collect(engine="streaming").row(0)


def parse_pyarrow(path):
    """Byte ranges or row groups, one thread each."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    def byte_range(start):
        with open(path, "rb") as file:
            file.seek(start)
            file.readline()
            data = file.read(max(0, start + step - file.tell())) + file.readline()
        options = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=COLUMNS)
        types = csv.ConvertOptions(column_types=dict.fromkeys(COLUMNS, pa.float64()))
        return len(csv.read_csv(pa.BufferReader(data), options, convert_options=types)) if data else 0

    def row_group(number):
        return len(parquet.ParquetFile(path, metadata=footer).read_row_group(number, use_threads=False))

    with ThreadPoolExecutor(CORES) as pool:
        if path.endswith(".csv"):
            step = 2 << 20
            return sum(pool.map(byte_range, range(0, os.path.getsize(path), step)))
        footer = parquet.read_metadata(path)
        return sum(pool.map(row_group, range(footer.num_row_groups)))


def scikit_learn(path, out, model):
    """Predictions alone: it has no intervals."""
    import numpy as np
    from sklearn.linear_model import LinearRegression

    fitted = LinearRegression()
    fitted.intercept_, *slopes = json.loads(model)
    fitted.coef_ = np.array(slopes)
    table = _pandas(path)
    table["predicted"] = fitted.predict(table[FEATURES].to_numpy())
    (table.to_csv if out.endswith(".csv") else table.to_parquet)(out, index=False)


def mean_prediction(path):
    return _polars(path).select("predicted").mean().collect().item()


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
