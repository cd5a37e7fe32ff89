"""A random table, written in a random dialect, is read back and gives the clean table's fit."""

import csv
import gzip
import io
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sources.reading import scan

import fitline
from fitline.sources.text import reader as text

STYLES = {
    "bare": repr,
    "grouped": lambda value: f"{value:,.2f}",
    "money": lambda value: f"${value:,.2f}" if value >= 0 else f"$({-value:,.2f})",
}
LABELS = ["north", "New York", "a,b;c", 'say "hi"', "two\nlines", "Köln", "NA", None]
ROWS = st.lists(
    st.tuples(st.none() | st.integers(-(10**8), 10**8).map(lambda n: n / 100), st.sampled_from(LABELS), st.booleans()),
    max_size=25,
)


@pytest.mark.filterwarnings("ignore::fitline.FitlineWarning")
@settings(max_examples=120)
@given(
    table=ROWS,
    sep=st.sampled_from(",;\t|"),
    comma=st.booleans(),
    style=st.sampled_from(list(STYLES)),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    title=st.sampled_from(["", "A title", "# a comment"]),
    trailing=st.integers(0, 2),
    zipped=st.booleans(),
    size=st.sampled_from([16, 50, 200, 1 << 20]),
)
def test_any_table_in_any_dialect_gives_the_clean_fit(
    tmp_path_factory, table, sep, comma, style, ending, quoting, encoding, title, trailing, zipped, size
):
    table = [(0.25, "north", False), (1.5, "north", False), *table]
    swap = str.maketrans(",.", ".," if comma else ",.")
    content, lines = title and title + ending, []
    for number, (x, label, blank) in enumerate([("x", "g", False), *table]):
        cells = (
            [x, label, "y"] if number == 0 else ["" if x is None else STYLES[style](x).translate(swap), label, number]
        )
        row = io.StringIO()
        csv.writer(row, delimiter=sep, quoting=quoting).writerow(cells + [""] * trailing)
        content += ending * blank
        lines.append(len(content.splitlines()) + 1)
        content += row.getvalue().removesuffix("\r\n") + ending
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    path.write_bytes(gzip.compress(content.encode(encoding)) if zipped else content.encode(encoding))
    with mock.patch.object(text, "PARTITION_BYTES", size):
        found, model = scan(path), fitline.fit(path, "y ~ x + g")
    xs, labels, _ = map(list, zip(*table, strict=True))
    assert found.columns == {"x": xs, "g": labels, "y": list(range(1, len(table) + 1))}
    assert found.lines == lines[1:]

    used = [(x, label, y) for y, (x, label, _) in enumerate(table, 1) if x is not None and label is not None]
    others = sorted({label for _, label, _ in used})[1:]
    matrix = np.array([[1, x, *(label == other for other in others)] for x, label, _ in used])
    coef = dict(zip(model.names, model.coef, strict=True))
    fitted = matrix @ [coef[name] for name in ("Intercept", "x", *(f"g[T.{other}]" for other in others))]
    assert fitted == pytest.approx(matrix @ np.linalg.lstsq(matrix, [y for *_, y in used])[0], abs=1e-6)
