"""SQLite files, and a real PostgreSQL server."""

import pickle
import sqlite3
from contextlib import closing

import psycopg
import pytest
from sources.reading import B_COLUMNS, batches, kinds, opened, read

import fitline
from fitline.addresses import without_secrets
from fitline.errors import FitlineError, UsageError
from fitline.sources.base import Request
from fitline.sources.formats import sqlite

POINTS = "CREATE TABLE points (x integer, y real); INSERT INTO points VALUES (1,2), (2,4), (3,5), (4,4), (5,5);"
OTHER = 'CREATE TABLE "Old ""data""" (z integer); INSERT INTO "Old ""data""" VALUES (7);'


def sqlite_file(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return str(path)


@pytest.fixture
def server(postgresql):
    with psycopg.connect(postgresql, autocommit=True) as connection:
        connection.execute("CREATE DATABASE reading")
        address = postgresql.replace("/postgres?", "/reading?")
        with psycopg.connect(address) as inner:
            inner.execute(POINTS + OTHER)
        yield address
        connection.execute("DROP DATABASE reading")  # which fails if a connection was left open


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def database(request, tmp_path):
    if request.param == "SQLite":
        return sqlite_file(tmp_path / "a b#.db", POINTS + OTHER)
    return request.getfixturevalue("server")


def test_rows_come_from_a_query_or_a_tables_name(database):
    assert read(database, query="points") == read(database, query="POINTS") == B_COLUMNS
    assert read(database, query='Old "data"') == {"z": [7]}
    assert read(database, query="select y from points where x > 3 order by x;") == {"y": [4, 5]}
    assert read(database, query="select y from points where x > 9") == {"y": []}
    with pytest.raises(FitlineError, match=r'(?s)has 2 tables: Old "data", points.*--query'):
        opened(database)
    with pytest.raises(FitlineError, match="has no table spots"):
        opened(database, query="spots")
    with pytest.raises(FitlineError, match=r"(?s)column.*price.*Check the query"):
        opened(database, query="select price from points")


def test_every_pass_sees_the_same_rows(database):
    source = opened(database, query="select random() as r from points")
    first, second = (batches(source, Request(("r",)))[0].numbers["r"].tolist() for _ in range(2))
    assert first == second and len(set(first)) == 5


WRITES = [
    "delete from points",
    "delete from points returning x",
    "select 1; drop table points",
    "commit; delete from points",
    "with gone as (delete from points returning x) select * from gone",
]


def test_a_query_cannot_write(database):
    for query in WRITES:
        with pytest.raises(FitlineError, match="may only read"):
            opened(database, query=query)
    assert read(database, query="points") == B_COLUMNS


def test_sqlite_makes_no_other_file(tmp_path):
    with pytest.raises(FitlineError, match="may only read"):
        opened(sqlite_file(tmp_path / "a.db", POINTS), query=f"vacuum into '{tmp_path}/copy.db'")
    assert [path.name for path in tmp_path.iterdir()] == ["a.db"]


def test_sqlite_cells_keep_their_own_types_and_digits(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "CHUNK_CELLS", 1)
    counted = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)"
    script = f"CREATE TABLE t (x numeric); {counted} INSERT INTO t SELECT i FROM n;"
    path = sqlite_file(tmp_path / "a.db", script + "INSERT INTO t VALUES (1.23456789012), (''), (NULL);")
    assert read(path)["x"] == read(f"sqlite:///{path}")["x"] == [*range(1, 2001), 1.23456789012, None, None]
    sqlite_file(path, "INSERT INTO t VALUES ('many');")
    with pytest.raises(FitlineError, match='row 2004, column x: "many"'):
        read(path)


def test_a_query_is_refused_for_a_file_that_is_no_database(write):
    for data in (write("x,y\n1,2\n"), B_COLUMNS):
        with pytest.raises(UsageError, match="--query is for a SQLite database or a PostgreSQL database"):
            opened(data, query="points")


def test_postgresqls_types_are_fitlines(server):
    with psycopg.connect(server) as connection:
        connection.execute("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    cells = {
        "price": ("12.10::numeric(8,2)", "number", 12.1),
        "whole": ("3::numeric", "number", 3),
        "cash": ("12.34::money", "number", 12.34),
        "flag": ("true", "boolean", 1),
        "day": ("date '1970-01-03'", "date", 2),
        "moment": ("timestamptz '1970-01-02 14:00+02'", "date", 1.5),
        "never": ("timestamp 'infinity'", "number", None),
        "ever": ("date '-infinity'", "number", None),
        "mood": ("'sad'::mood", "label", "sad"),
        "key": (f"'{key}'::uuid", "label", key),
    }
    query = "select " + ", ".join(f"{sql} as {name}" for name, (sql, _, _) in cells.items())
    assert kinds(server, query=query) == {name: kind for name, (_, kind, _) in cells.items()}
    assert read(server, query=query) == {name: [value] for name, (_, _, value) in cells.items()}


def test_a_password_appears_nowhere(server, tmp_path, command):
    for address in (server.replace("://", "://tester:se~sa%40me@"), server + "&password=sesame"):
        files = {"save": tmp_path / "m.json", "report": tmp_path / "r.html"}
        model = fitline.fit(address, "y ~ x", query="points", errors="hc3", **files)
        assert model.coef == pytest.approx([2.2, 0.6], rel=1e-13)
        shown = [repr(model), str(model.call), str(pickle.dumps(model)), *(f.read_text() for f in files.values())]
        for words in (
            ["peek", address, "--query", "points"],
            ["fit", address, "y ~ z", "--query", "points"],
            ["fit", address.replace("/reading", "/absent")],
            ["fit", address.replace("se~sa%40me", "se/se~sa@me%").replace("=sesame", "=se&sesame")],
            ["fit", address, "y ~ x", address],
            ["fit", "y ~ x", address],
            ["show", address],
            ["fit", address, "y ~ x", "--query", "points", "--holdout", address, "--json"],
        ):
            result = command(*words)
            shown.append(result.stdout + result.stderr)
        assert [text[:300] for text in shown if "sesame" in text or "se~sa" in text] == []


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgresql://ann:p@ss/w d?x@db:5432/shop?sslmode=require", "postgresql://ann@db:5432/shop?sslmode=require"),
        ("postgresql://db:5432/shop?user=ann&password=a@b", "postgresql://db:5432/shop?user=ann"),
        ("https://token@files.example/a.csv?key", "https://files.example/a.csv"),
        ("s3://key:a/b@bucket/part-?.csv?region=x", "s3://bucket/part-?.csv"),
        ("host=db password='a b' user=ann", "host=db password=... user=ann"),
        ("data/a@b?.csv", "data/a@b?.csv"),
    ],
)
def test_an_address_is_shown_without_its_secrets(given, shown):
    assert without_secrets(given) == shown
