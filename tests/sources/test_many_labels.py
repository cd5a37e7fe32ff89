"""Long columns of identifiers are coded in bulk, and give the labels that short columns do."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sources.reading import batches, opened

from fitline.errors import FitlineError
from fitline.sources.base import Request
from fitline.sources.cells.names import Names, as_text, names_at, whole_numbers

IDS = np.random.default_rng(1).integers(0, 10**15, 6000).tolist() * 2
COLUMNS = {  # the cells, then the labels that the last few must give
    "whole": ([*IDS, 7, -3, 99], ["7", "-3", ""]),
    "gaps": ([*IDS, None, 99, 5], ["", "", "5"]),
    "text": ([*(f"id {n}" for n in IDS), " a", "a ", "e\u0301", "é", None, "99", "NA"], [*"aaéé", "", "", "NA"]),
}
MAKERS = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "objects": lambda cells: pd.DataFrame(cells, dtype=object if isinstance(cells["g"][0], str) else "Int64"),
    "categorical": lambda cells: pd.DataFrame(cells, dtype="category"),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


def labels_of(data, uncoded=(), **options):
    (batch,) = batches(opened(data, **options), Request(labels=("g",), uncoded=uncoded))
    return batch.labels["g"]


@pytest.mark.parametrize("uncoded", [(), ("g",)])
@pytest.mark.parametrize("maker", [*MAKERS, "csv", "parquet"])
@pytest.mark.parametrize("column", COLUMNS)
def test_every_source_gives_the_same_labels_without_an_object_each(column, maker, uncoded, tmp_path):
    cells, last = COLUMNS[column]
    if maker in MAKERS:
        data = MAKERS[maker]({"g": cells})
    else:
        data = tmp_path / "ids"
        getattr(pl.DataFrame({"g": cells, "y": 1.5}), f"write_{maker}")(data)
    codes, names = labels_of(data, uncoded, missing=["99"])
    assert isinstance(names, Names)
    assert names_at(names, codes) == [*map(str, cells[: len(IDS)]), *last]
    assert as_text(names).to_pylist() == list(names)
    assert uncoded or len(set(names)) == len(names)
    assert column != "gaps" or whole_numbers(names) is not None


def test_whole_numbers_in_text_keep_their_zeros_and_lose_their_decimals(write):
    path = write("g,y\n" + "".join(f"{cell},1\n" for cell in [*IDS, "007", "7", "7.0", "NA"]))
    codes, names = labels_of(path)
    assert (names_at(names, codes[-4:]), codes[-3]) == (["007", "7", "7", ""], codes[-2])


def test_a_label_in_the_wrong_encoding_is_reported_with_its_line(tmp_path):
    (path := tmp_path / "ids.csv").write_bytes(
        "g,y\né,1\n".encode() + b"".join(b"a%d,1\n" % n for n in IDS) + b"\xff,1\n"
    )
    with pytest.raises(FitlineError, match="line 12003, column g"):
        labels_of(path, encoding="utf-8")
