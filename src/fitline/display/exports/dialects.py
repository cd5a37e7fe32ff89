"""How each database names a column, and reads its cell as text, as a number or as a date."""

from __future__ import annotations

import re

DAYS_FROM_YEAR_0 = 719_469  # to 1970-01-01, with years that start in March and days that start at 1


class Portable:
    """What means the same in SQLite, DuckDB and PostgreSQL. Its methods take a column as `name` spells it."""

    integer = "BIGINT"
    # MySQL would take "x" for a string, and give every row the intercept. It stops at TEXT, and quotes what follows.
    guard: str | None = "CAST('' AS TEXT) <> 'for MySQL use --dialect mysql'"

    def name(self, column: str) -> str:
        return '"' + column.replace('"', '""') + '"'

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def double(self, value: str) -> str:
        """Integers would overflow, and divide without a remainder."""
        return f"CAST({value} AS DOUBLE PRECISION)"

    def text(self, column: str) -> str:
        return f"TRIM(CAST({column} AS TEXT))"

    def exact(self, text: str) -> str:
        """In a form that equals only the very same `string`."""
        return text

    def is_number(self, column: str) -> str:
        """False for NULL, NaN and infinity, and for the words and empty strings that SQLite would cast to 0."""
        return f"{column} BETWEEN {self.double('-1e308')} AND {self.double('1e308')}"

    def is_numeral(self, column: str) -> str:
        """The same by way of its text, so that a column of any type will do."""
        text = self.text(column)
        return f"LTRIM({text}, '.eE+-') <> '' AND LTRIM({text}, '0123456789.eE+-') = ''"

    def is_date(self, column: str) -> str:
        text = self.text(column)
        with_time = f"{text} LIKE '____-__-_____:__' OR {text} LIKE '____-__-_____:__:__%'"
        return f"({text} LIKE '____-__-__' OR {with_time}) AND {self._zone(column)} NOT LIKE '%M%'"

    def _zone(self, column: str) -> str:
        return f"LTRIM(SUBSTR({self.text(column)}, 18), '.0123456789')"

    def days(self, column: str) -> str:
        """Since 1970, from ISO text, since the three have no date function in common."""
        text, zone = self.text(column), self._zone(column)

        def part(of: str, start: int, length: int = 2) -> str:
            return self.double(f"'0' || SUBSTR({of}, {start}, {length})")

        early = f"CASE WHEN {part(text, 6)} < 3 THEN 1 ELSE 0 END"  # in a year from March, a leap day comes last
        year, month = f"({part(text, 1, 4)} - {early})", f"({part(text, 6)} - 3 + 12 * {early})"
        days = f"FLOOR(365.25 * {year}) - FLOOR({year} / 100) + FLOOR({year} / 400) + FLOOR((153 * {month} + 2) / 5)"
        seconds = self.double(f"'0' || REPLACE(SUBSTR({text}, 18), {zone}, '')")
        digits = f"REPLACE(LTRIM({zone}, ' +-ZUTC'), ':', '')"
        east = f"CASE WHEN {zone} LIKE '%-%' THEN -1 ELSE 1 END"
        ahead = f"{east} * ({part(digits, 1)} * 3600 + {part(digits, 3)} * 60 + {part(digits, 5)})"
        time = f"{part(text, 12)} * 3600 + {part(text, 15)} * 60 + {seconds} - {ahead}"
        return f"({days} + {part(text, 9)} - {DAYS_FROM_YEAR_0} + ({time}) / 86400)"


class DuckDb(Portable):
    guard = None


class Sqlite(Portable):
    guard = None

    def name(self, column: str) -> str:
        return "`" + column.replace("`", "``") + "`"  # in double quotes, a column that is missing is taken for a string


class PostgreSql(Portable):
    guard = None

    def string(self, text: str) -> str:
        """An E string means the same whatever the server's settings."""
        return "E" + super().string(text.replace("\\", "\\\\")) if "\\" in text else super().string(text)

    def is_date(self, column: str) -> str:
        return f"ISFINITE({column})"

    def days(self, column: str) -> str:
        return f"({self.double(f'EXTRACT(EPOCH FROM {column})')} / 86400)"


class MySql(Sqlite):
    """And MariaDB."""

    integer = "SIGNED"

    def string(self, text: str) -> str:
        """In hexadecimal, a label depends neither on the connection's encoding nor on what a backslash means."""
        return super().string(text) if re.fullmatch(r"[ -\[\]-~]*", text) else f"X'{text.encode().hex()}'"

    def double(self, value: str) -> str:
        return f"({value} + 0e0)"

    def text(self, column: str) -> str:
        return f"TRIM(CONVERT({column} USING utf8mb4))"

    def exact(self, text: str) -> str:
        return f"CAST({text} AS BINARY)"  # as text, north would equal North

    def is_number(self, column: str) -> str:
        return f"{self.text(column)} REGEXP '^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?$'"

    is_numeral = is_number

    def is_date(self, column: str) -> str:
        return f"{self.text(column)} REGEXP '^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([ T][0-9:.]+)?$'"

    def days(self, column: str) -> str:
        return f"(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {column}) / 864e8)"


DIALECTS = {"sqlite": Sqlite, "duckdb": DuckDb, "postgresql": PostgreSql, "mysql": MySql, "mariadb": MySql}
