"""A PostgreSQL database, through ADBC, in a transaction that can only read."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from fitline.addresses import without_secrets
from fitline.errors import FitlineError
from fitline.sources.base import ReadOptions
from fitline.sources.bytestream import extra, reading
from fitline.sources.cells.arrow import from_arrow, numbers_of, strings, to_arrow
from fitline.sources.formats.kept import kept
from fitline.sources.formats.queries import READ_ONLY, statement
from fitline.sources.options import refuse_unused
from fitline.sources.pieces import Reader, Values

CONNECT_SECONDS = 30
_FARTHEST_DAY = 10**7
_WHAT = "a PostgreSQL database"
_TABLES = (
    "SELECT table_schema::text, table_name::text FROM information_schema.tables "
    "WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2"
)
# The driver would take part of a password with a bare @, / or % for a host or a setting, and quote it in its message.
_PART = r"(?:[^\s@/?&%]|%(?!00)[0-9A-Fa-f]{2})*"
_SETTING = rf"[a-z_]+=(?:{_PART}/)*{_PART}"
_WELL_FORMED = re.compile(rf"(?:{_PART}@)?{_PART}(?:/{_PART})?(?:\?{_SETTING}(?:&{_SETTING})*)?").fullmatch


def open_postgresql(address: str, options: ReadOptions) -> Reader:
    name, rest = without_secrets(address), address.partition("://")[2]
    refuse_unused(options, name, _WHAT)
    if not _WELL_FORMED(rest):
        raise FitlineError(
            "The address of the database is not like postgresql://user:password@host:5432/name.\n"
            "In a password, write @ as %40, / as %2F, % as %25 and so on; or leave it out, and set PGPASSWORD."
        )
    if "connect_timeout=" not in rest:
        rest += f"{'&' if '?' in rest else '?'}connect_timeout={CONNECT_SECONDS}"
    driver = extra("adbc_driver_postgresql.dbapi", name, _WHAT)
    with reading(name, "Check the address and the password, and that the server is running."):
        connection = _plainly(driver.connect, f"postgresql://{rest}")
    with connection, connection.cursor() as cursor, reading(name, READ_ONLY):  # nothing is ever committed
        cursor.execute("SET TRANSACTION READ ONLY")
        query = statement(name, options.query, cursor.execute(_TABLES).fetchall())
        column = partial(_column, cursor.execute("SELECT scale(0::money::numeric)").fetchone()[0])
        _plainly(cursor.execute, query)
        batches = cursor.fetch_record_batch()
        chunks = (list(map(column, batch.schema, batch.columns)) for batch in batches)
        return replace(kept(name, batches.schema.names, chunks), choices={"format": "PostgreSQL"})


def _plainly(call: Any, text: str) -> Any:
    """With the server's words alone, and none of the layers' that passed them on."""
    try:
        return call(text)
    except Exception as error:
        raise RuntimeError(re.sub(r"^.*?(?:(?:ERROR|FATAL): +|Failed to connect: )+", "", str(error))) from None


def _column(money_digits: int, field: pa.Field, values: pa.Array) -> Values:
    """The driver gives NUMERIC as text, MONEY in cents, and a date of `infinity` as one that is merely very far off."""
    notes = field.metadata or {}
    kind, values = notes.get(b"POSTGRESQL:type", b"").decode(), getattr(values, "storage", values)
    if kind == "numeric":
        try:
            return values.cast(pa.int64())
        except pa.ArrowInvalid:
            return values.cast(pa.float64())
    if kind == "money":
        return from_arrow(values) / 10**money_digits
    if kind == "uuid":
        return strings([cell and str(UUID(bytes=cell)) for cell in values.to_pylist()])
    if kind in ("date", "timestamp", "timestamptz"):
        days = numbers_of(values) / (1 if kind == "date" else 86_400e6)
        if (endless := abs(days) > _FARTHEST_DAY).any():
            return values.take(to_arrow(np.where(endless, np.nan, np.arange(len(values)))).cast(pa.int64()))
    return values
