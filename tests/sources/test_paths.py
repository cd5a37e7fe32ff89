"""Folders, globs, pipes and object stores."""

import gc
import io
import os
import sys
import tempfile
import threading
from types import SimpleNamespace

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sources.reading import B_COLUMNS, B, batches, opened, read, scan

import fitline
from fitline.errors import FitlineError
from fitline.sources.base import Request


def test_files_are_matched_by_column_name(write, tmp_path):
    paths = [write("x,y\n", "0.csv"), write("x,y\n1.5,2\n", "a.csv"), write("y;x\n4;2,5\n", "b.csv")]
    pq.write_table(pa.table({"y": [5], "x": [3.5]}), tmp_path / "c.parquet")
    write("", "_SUCCESS")
    write("junk", ".hidden/d.csv")
    assert read(tmp_path) == read(tmp_path.as_uri()) == {"x": [1.5, 2.5, 3.5], "y": [2, 4, 5]}
    assert read(f"{tmp_path}/*.csv") == read(paths) == {"x": [1.5, 2.5], "y": [2, 4]}
    assert opened(paths).paths == list(map(str, paths))


def test_files_whose_columns_disagree_are_refused_by_name(write, tmp_path):
    write("x,y\n1,2\n", "a.csv")
    write("x,z\n1,2\n", "b.csv")
    with pytest.raises(FitlineError, match=r"b\.csv does not have the columns of .*a\.csv: it lacks y; it adds z"):
        read(tmp_path)


def test_a_bad_cell_is_reported_in_its_own_file(write, tmp_path):
    write("x,y\n" + B, "a.csv")
    write("x,y\n" + B + "six,7\n", "b.csv")
    with pytest.raises(FitlineError, match=r"b\.csv, line 7, column x"):
        read(tmp_path)


def test_hive_keys_are_columns_before_the_others(write, tmp_path):
    write("y\n1\n", "year=2020/town=New%20York/a.csv")
    write("y\n2\n", "year=2021/town=__HIVE_DEFAULT_PARTITION__/a.csv")
    assert [column.name for column in opened(tmp_path).columns] == ["year", "town", "y"]
    assert (
        read(tmp_path)
        == read(f"{tmp_path}/**/*.csv")
        == {"year": [2020, 2021], "town": ["New York", None], "y": [1, 2]}
    )


def test_one_file_linked_many_times_counts_each_time(tmp_path):
    pq.write_table(pa.table(B_COLUMNS), tmp_path / "0.parquet")
    os.link(tmp_path / "0.parquet", tmp_path / "1.parquet")
    os.symlink(tmp_path / "0.parquet", tmp_path / "2.parquet")
    found = scan(tmp_path)
    assert (found.columns["x"], opened(tmp_path).size) == (B_COLUMNS["x"] * 3, 15)
    assert [batch.position for batch in found.batches] == [0, 1 << 44, 2 << 44]


def test_reading_resumes_into_the_later_files(write, tmp_path, small_partitions):
    for number in range(3):
        write("x,note\n" + f'{number},"a\nb\nc\nd"\n' * 1500, f"{number}.csv")
    assert read(tmp_path, ["x"])["x"] == [0] * 1500 + [1] * 1500 + [2] * 1500


def test_a_file_added_before_reading_resumes_is_an_error(write, tmp_path, small_partitions):
    for name in "bc":
        write("x,note\n" + '1,"a\nb\nc\nd"\n' * 1500, f"{name}.csv")
    source = opened(tmp_path)
    write("x,note\n2,a\n", "a.csv")
    with pytest.raises(FitlineError, match="changed while"):
        batches(source, Request(("x",)))


def test_brackets_in_a_real_name_are_no_pattern(write):
    assert read(write("x,y\n" + B, "copy [1]/data [2].csv").parent) == B_COLUMNS


@pytest.mark.parametrize("name", ["absent.csv", "*.csv", "", "nul\0"])
def test_a_path_with_no_files_is_an_error(tmp_path, name):
    with pytest.raises(FitlineError, match="Check the path"):
        opened(f"{tmp_path}/{name}")


@pytest.fixture
def spool_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def test_standard_input_is_read_twice_and_leaves_nothing(spool_folder, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(("x,y\n" + B * 1000).encode())))
    source = opened("-")
    assert [batches(source, Request(("x",)))[0].numbers["x"].sum() for _ in range(2)] == [15_000, 15_000]
    assert (source.paths, len(os.listdir(spool_folder))) == ([], 1)
    del source
    gc.collect()
    assert os.listdir(spool_folder) == []


def test_an_interrupt_while_spooling_leaves_nothing(spool_folder, monkeypatch):
    def interrupt(size):
        raise KeyboardInterrupt

    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: False, buffer=SimpleNamespace(read=interrupt)))
    with pytest.raises(KeyboardInterrupt):
        opened("-")
    assert os.listdir(spool_folder) == []


def test_a_named_pipe_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=("x,y\n" + B,), daemon=True).start()
    assert read(tmp_path / "pipe") == B_COLUMNS


@pytest.fixture
def store(monkeypatch):
    """An S3 server on loopback. Credentials, region and endpoint are all given, so nothing else is contacted."""
    from moto.server import ThreadedMotoServer
    from pyarrow.fs import FileSystem

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    query = f"region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{server.get_host_and_port()[1]}"

    def url(path):
        return f"s3://dummy:hidden@bucket/{path}?{query}"

    system, _ = FileSystem.from_uri(url("") + "&allow_bucket_creation=true")
    system.create_dir("bucket")
    yield system, url
    server.stop()


def test_an_object_store_is_read_like_a_disk(store, small_partitions):
    system, url = store
    with system.open_output_stream("bucket/b.csv") as stream:
        stream.write(("x,y\n" + B * 300).encode())
    for year in (2020, 2021):
        pq.write_table(pa.table(B_COLUMNS), f"bucket/all/year={year}/part.parquet", filesystem=system)
    assert read(url("b.csv"))["y"] == B_COLUMNS["y"] * 300
    assert opened(url("b.csv")).name == "s3://bucket/b.csv"
    assert read(url("all"))["year"] == read(url("all/*/*.parquet"))["year"] == [2020] * 5 + [2021] * 5
    model = fitline.fit(url("all"), "y ~ x", errors="hc3")
    assert model.coef == pytest.approx([2.2, 0.6], rel=1e-13)
    assert "hidden" not in repr(fitline.peek(url("all"))) + str(model.to_dict()) + str(model.call)
    source = opened(url("b.csv"))
    with system.open_output_stream("bucket/b.csv") as stream:
        stream.write(("x,y\n" + B * 301).encode())
    with pytest.raises(FitlineError, match=r"s3://bucket/b\.csv changed while"):
        batches(source, Request(("x",)))
    with pytest.raises(FitlineError, match=r"s3://bucket/absent\.csv") as error:
        opened(url("absent.csv"))
    assert "hidden" not in str(error.value)


def test_a_glob_means_the_same_in_a_store_as_on_a_disk(store, write, tmp_path):
    system, url = store
    names = ["sales.csv", "forecast_sales.csv", "a/sales.csv", "a/b/sales.csv", "a/b/old_sales.csv", "é t/sales.csv"]
    names += ["é t/50%.csv", "x%20y/p1.csv", "copy [1]/p2.csv", "a/b/sales.csv.d/p3.csv", "a_$folder$", "a/empty.csv"]
    for number, name in enumerate(names):
        content = f"x,y\n{number},1\n".encode() if number < 10 else b""
        write(content, f"d/{name}")
        with system.open_output_stream(f"bucket/d/{name}") as stream:
            stream.write(content)
    patterns = ["", "/**/sales.csv", "/a/**/*.csv", "/*/sales.csv", "/**/b/**", "/*/", "/*/p?.csv", "/[aé]*/s*"]
    for pattern in [*patterns, "/é t", "/é t/*.csv", "/é t/50%.csv", "/x%20y", "/copy [1]"]:
        assert read(url(f"d{pattern}"), ["x"]) == read(f"{tmp_path}/d{pattern}", ["x"]), pattern
    assert sorted(read(url("d/**/sales.csv"))["x"]) == [0, 2, 3, 5]
    assert read(url("d/%C3%A9%20t/sales.csv"))["x"] == [5]


def test_a_delta_table_in_a_store_is_read_without_its_deleted_files(store, tmp_path):
    system, url = store
    for _ in range(2):
        deltalake.write_deltalake(tmp_path, pa.table(B_COLUMNS), mode="overwrite")
    for path in filter(os.path.isfile, tmp_path.rglob("*")):
        with system.open_output_stream(f"bucket/my lake/{path.relative_to(tmp_path)}") as stream:
            stream.write(path.read_bytes())
    assert read(url("my lake")) == read(url("my lake/*.parquet")) == B_COLUMNS
