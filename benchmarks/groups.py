"""A fit for each group against polars-ds, and a condition against filtering with Polars first."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import polars_ds as pds
from race import Peer, linear_data, race

import fitline

FEATURES = ["x1", "x2", "x3"]
FORMULA = "y ~ x1 + x2 + x3"
SIZES = ((1_000_000, 100), (1_000_000, 10_000), (3_000_000, 100_000))


def table(rows: int, groups: int) -> pl.DataFrame:
    features, target = linear_data(rows, len(FEATURES), "F")
    store = np.random.default_rng(1).integers(0, groups, rows) * 7 + 1000
    return pl.DataFrame({**dict(zip(FEATURES, features.T, strict=True)), "y": target, "store": store})


def by_group(work: str, data: object, lazy: pl.LazyFrame, groups: int) -> None:
    def ours() -> np.ndarray:
        columns = fitline.fit(data, FORMULA, by="store").table_columns()  # with errors, t, p and intervals
        return columns["estimate"].reshape(groups, -1)[:, 1]

    def report() -> np.ndarray:
        fits = lazy.group_by("store").agg(pds.lin_reg_report(*FEATURES, target="y", add_bias=True).alias("fit"))
        return fits.sort("store").select(pl.col("fit").list.first().struct.field("beta")).collect().to_numpy()

    def bare() -> np.ndarray:
        fits = lazy.group_by("store").agg(pds.lin_reg(*FEATURES, target="y", add_bias=True).alias("fit"))
        return fits.sort("store").select(pl.col("fit").list.first()).collect().to_numpy()

    many = groups >= 10_000
    peers = {"polars-ds with errors": Peer(report, 5 if many else 1.5), "without": Peer(bare, 2 if many else None)}
    race(f"{work}, {groups:,} groups", ours, peers, 3)


def by_condition(work: str, data: object, lazy: pl.LazyFrame) -> None:
    def filtered_first() -> np.ndarray:
        kept = lazy.filter((pl.col("x1") > lowest) & (pl.col("store") != 1007)).select(*FEATURES, "y").collect()
        return fitline.fit(kept, FORMULA).coef

    lowest = round(lazy.select(pl.col("x1").median()).collect().item(), 2)
    where = f"x1 > {lowest} and store != 1007"
    race(
        f"{work}, half kept",
        lambda: fitline.fit(data, FORMULA, where=where).coef,
        {"Polars first": Peer(filtered_first, 1)},
        3,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for rows, groups in SIZES:
            frame, parquet, csv = table(rows, groups), Path(folder, "t.parquet"), Path(folder, "t.csv")
            frame.write_parquet(parquet)
            sources = {"a frame": (frame, frame.lazy()), "Parquet": (parquet, pl.scan_parquet(parquet))}
            if rows == 1_000_000:
                frame.write_csv(csv)
                sources["CSV"] = (csv, pl.scan_csv(csv))
            for name, (data, lazy) in sources.items():
                by_group(f"{rows:,} rows of {name}", data, lazy, groups)
                if groups != 10_000:
                    by_condition(f"{rows:,} rows of {name}", data, lazy)
