"""A batch's function can know each row's true number and line, wherever it runs."""

from operator import methodcaller

import numpy as np
import pytest

from fitline.errors import FitlineError
from fitline.rows.mapped import Mapped
from fitline.scan.cluster import cluster_pool
from fitline.scan.numbered import numbered
from fitline.scan.run import scan_each, scan_sum
from fitline.sources import open_source
from fitline.sources.base import ReadOptions, Request

REQUEST = Request(("n", "at"))


@pytest.fixture(params=["threads", "dask"])
def pool(request, monkeypatch):
    monkeypatch.setattr("fitline.sources.text.reader.PARTITION_BYTES", 400)
    with cluster_pool(request.getfixturevalue("client") if request.param == "dask" else None, 2) as opened:
        yield opened


def write(path, first, rows, awkward=None):
    """Each row holds its own number and line. Some lines are blank, and one cell may run over many."""
    text = "n,at,note\n"
    for n in range(first, first + rows):
        note = '"' + "a,b,c\n" * 150 + '"' if n == awkward else "a"
        text += f"{n},{text.count(chr(10)) + 1},{note}\n" + "\n" * (n % 50 == 7)
    path.write_text(text)


def told(pool, source):
    batches = list(scan_each(pool, source, REQUEST, methodcaller("_replace")))
    assert len(batches) > 5
    parts = [(b.position + np.arange(b.rows), b.lines(), b.numbers["n"], b.numbers["at"]) for b in batches]
    return np.concatenate(parts, axis=1).tolist()


def test_numbers_run_through_a_folder_and_lines_through_each_file(pool, tmp_path):
    write(tmp_path / "a.csv", 0, 2500, awkward=2400)
    write(tmp_path / "b.csv", 2500, 300)
    numbers, lines, true_numbers, true_lines = told(pool, numbered(open_source(tmp_path, ReadOptions()), pool))
    assert numbers == true_numbers == list(range(2800))
    assert lines == true_lines


def test_the_rows_that_remain_are_numbered_again_and_keep_their_lines(tmp_path, monkeypatch):
    def odd(_, batch):
        keep = (batch.position + np.arange(batch.rows)) % 2 == 1
        numbers = {name: values[keep] for name, values in batch.numbers.items()}
        return batch._replace(rows=int(keep.sum()), numbers=numbers, lines=batch.lines()[keep].copy)

    monkeypatch.setattr("fitline.sources.text.reader.PARTITION_BYTES", 400)
    write(tmp_path / "a.csv", 0, 1500)
    with cluster_pool(None, 2) as pool:
        chosen = Mapped(numbered(open_source(tmp_path / "a.csv", ReadOptions()), pool), lambda same: same, odd)
        numbers, lines, true_numbers, true_lines = told(pool, numbered(chosen, pool))
    assert (numbers, true_numbers, lines) == (list(range(750)), list(range(1, 1500, 2)), true_lines)


def test_a_bad_cell_is_named_by_its_line(pool, tmp_path):
    (tmp_path / "a.csv").write_text("n,at\n" + "1,2\n" * 3000 + "oops,2\n" + "1,2\n" * 300)
    with pytest.raises(FitlineError, match="line 3002, column n"):
        scan_sum(pool, numbered(open_source(tmp_path / "a.csv", ReadOptions()), pool), REQUEST, len)
