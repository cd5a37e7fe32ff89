"""Reading, from Python: many small files, one large one, and each format beside its library's own reading.

    python benchmarks/formats.py [--cache FOLDER] [PART ...]

The data takes 1 GB in the cache folder, where it is kept. `postgresql` needs FITLINE_BENCH_POSTGRESQL, the address of
any database, and is passed over without it.
"""

from __future__ import annotations

import argparse
import json
import os
import sqlite3
import zipfile
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import file_peers
import polars as pl
from file_peers import COLUMNS, FEATURES
from race import Peer, linear_data, race

import fitline

ROWS, FEWER_ROWS, LARGER = 1_000_000, 200_000, 5
FILES, ROWS_A_FILE = 1500, 100
NEAR = 1 / 1.25  # of a library's own reading


def fit(data: Any, **options: Any) -> Any:
    return lambda: fitline.fit(data, **options).coef


def prepared(folder: Path) -> Path:
    if (folder / "ready").exists():
        return folder
    import deltalake
    import pyreadstat

    features, target = linear_data(ROWS, len(FEATURES))
    table = pl.DataFrame(features.round(4), FEATURES, orient="row").with_columns(y=target.round(4))
    for kind in ("csv", "parquet"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        getattr(table, f"write_{kind}")(folder / f"data.{kind}")
        getattr(pl.concat([table] * LARGER), f"write_{kind}")(folder / f"large.{kind}")
        for number in range(FILES):
            part = table.slice(number * ROWS_A_FILE, ROWS_A_FILE)
            getattr(part, f"write_{kind}")(folder / kind / f"{number:04}.{kind}")
    deltalake.write_deltalake(folder / "delta", table, mode="overwrite")
    table.write_ndjson(folder / "data.jsonl")
    fewer = table.head(FEWER_ROWS)
    fewer.write_json(folder / "data.json")
    with zipfile.ZipFile(folder / "data.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(folder / "data.csv", "data.csv")
    for kind, suffix in (("dta", "dta"), ("sav", "sav"), ("xport", "xpt")):
        getattr(pyreadstat, f"write_{kind}")(fewer.to_pandas(), folder / f"data.{suffix}")
    with closing(sqlite3.connect(folder / "data.db")) as database:
        fewer.to_pandas().to_sql("data", database, index=False, if_exists="replace")
    (folder / "ready").touch()
    return folder


def many(folder: Path) -> None:
    for kind in ("csv", "parquet"):
        peer = Peer(partial(file_peers.polars_ds, f"{folder}/{kind}/*.{kind}"), 1)
        race(f"{FILES:,} files of {ROWS_A_FILE} rows, {kind}", fit(folder / kind), {"Polars + polars-ds": peer})


def million(folder: Path) -> None:
    path = str(folder / "data.csv")
    race(f"{ROWS:,} rows of CSV", fit(path), {"Polars + polars-ds": Peer(partial(file_peers.polars_ds, path), 1.2)}, 7)


def large(folder: Path) -> None:
    for kind in ("csv", "parquet"):
        path = str(folder / f"large.{kind}")
        parsers = {name: partial(getattr(file_peers, f"parse_{name.lower()}"), path) for name in ("Polars", "pyarrow")}
        peers = {f"only parsing, with {name}": Peer(run, 1 / 1.15, agrees=False) for name, run in parsers.items()}
        race(f"{LARGER * ROWS:,} rows, {kind}", fit(path), peers, rounds=3)


def libraries(folder: Path) -> None:
    import deltalake
    import pyarrow as pa
    import pyreadstat
    from pyarrow import csv
    from pyarrow import json as arrow_json

    def unzipped(path: Path) -> Any:
        with zipfile.ZipFile(path) as archive:
            return csv.read_csv(archive.open("data.csv"))

    def fetched(path: Path) -> Any:
        with closing(sqlite3.connect(path)) as database:
            return database.execute("SELECT * FROM data").fetchall()

    readers = {
        "data.dta": ("pyreadstat", pyreadstat.read_dta),
        "data.sav": ("pyreadstat", pyreadstat.read_sav),
        "data.xpt": ("pyreadstat", pyreadstat.read_xport),
        "data.jsonl": ("pyarrow", arrow_json.read_json),
        "data.json": ("json", lambda path: json.loads(path.read_bytes())),
        "data.zip": ("zipfile and pyarrow", unzipped),
        "delta": ("deltalake", lambda path: pa.table(deltalake.DeltaTable(path).scan())),
        "data.db": ("sqlite3", fetched),
    }
    for name, (library, read) in readers.items():
        peer = Peer(lambda read=read, name=name: len(read(folder / name)), NEAR, agrees=False)
        race(name, fit(folder / name), {f"only reading, with {library}": peer}, rounds=2)


def postgresql(folder: Path) -> None:
    if not (address := os.environ.get("FITLINE_BENCH_POSTGRESQL")):
        return
    from adbc_driver_postgresql.dbapi import connect

    query = f"SELECT {', '.join(f'random() AS {name}' for name in COLUMNS)} FROM generate_series(1, {ROWS})"

    def fetched() -> Any:
        with connect(address) as connection, connection.cursor() as cursor:
            return len(cursor.execute(query).fetch_arrow_table())

    peers = {"only reading, with ADBC": Peer(fetched, NEAR, agrees=False)}
    race("PostgreSQL", fit(address, query=query), peers, rounds=2)


PARTS = {part.__name__: part for part in (many, million, large, libraries, postgresql)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--cache", type=Path, default=Path(__file__).parents[1] / "build" / "bench-data")
    asked = parser.parse_args()
    for chosen in [PARTS[name] for name in asked.parts] or PARTS.values():
        chosen(prepared(asked.cache.resolve() / "formats"))
