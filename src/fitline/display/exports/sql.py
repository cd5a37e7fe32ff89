"""One expression that means the same in SQLite, DuckDB and PostgreSQL, and is NULL where `predict` gives nothing.

Every column is cast, since integers would overflow and divide without a remainder. Dates are worked out from their
text, since the three have no date function in common.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from fitline.display.exports.expression import Lookup, Writer, chained, label_kind, number_kind
from fitline.inference.estimate import Estimate

DAYS_FROM_YEAR_0 = 719_469  # to 1970-01-01, with years that start in March and days that start at 1


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def _text(name: str) -> str:
    return f"TRIM(CAST({_name(name)} AS TEXT))"


def _is_number(name: str) -> str:
    """False for NULL, NaN and infinity, and for the words and empty strings that SQLite would cast to 0."""
    return f"{_name(name)} < {_double('1e308')}"


def _numeral(name: str) -> str:
    """By way of its text, so that a column of any type will do. It is NULL for a word."""
    text = _text(name)
    numeric = f"LTRIM({text}, '.eE+-') <> '' AND LTRIM({text}, '0123456789.eE+-') = ''"
    return f"CASE WHEN {numeric} THEN {_double(text)} END"


def _flag(name: str) -> str:
    """PostgreSQL casts a boolean to text, but not to a float."""
    return f"CASE LOWER({_text(name)}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {_numeral(name)} END"


def _seconds(name: str) -> str:
    return f"REPLACE(REPLACE(REPLACE(SUBSTR({_text(name)}, 18), '+00:00', ''), '+00', ''), 'Z', '')"


def _days(name: str) -> str:
    def part(start: int, length: int = 2) -> str:
        return _double(f"'0' || SUBSTR({_text(name)}, {start}, {length})")

    early = f"CASE WHEN {part(6)} < 3 THEN 1 ELSE 0 END"  # with the year starting in March, a leap day comes last
    year, month = f"({part(1, 4)} - {early})", f"({part(6)} - 3 + 12 * {early})"
    days = f"FLOOR(365.25 * {year}) - FLOOR({year} / 100) + FLOOR({year} / 400) + FLOOR((153 * {month} + 2) / 5)"
    seconds = _double(f"'0' || {_seconds(name)}")
    return f"({days} + {part(9)} - {DAYS_FROM_YEAR_0} + ({part(12)} * 3600 + {part(15)} * 60 + {seconds}) / 86400)"


@dataclass(frozen=True)
class Sql:
    fit: Estimate

    def literal(self, value: float) -> str:
        """With an exponent, or DuckDB would take it for a decimal of fixed width."""
        text = repr(value).removesuffix(".0")
        return text if "e" in text else f"{text}e0"

    def divisor(self, expression: str) -> str:
        return f"NULLIF({expression}, 0)"

    def column(self, name: str) -> str:
        kind = number_kind(self.fit, name)
        return _days(name) if kind == "date" else _double(_flag(name) if kind == "flag" else _name(name))

    def present(self, name: str) -> str:
        kind = number_kind(self.fit, name)
        if kind == "date":  # a time in another zone would be hours out
            zoned = (f"{_seconds(name)} NOT LIKE '%{sign}%'" for sign in "+-")
            return f"({' AND '.join([_text(name) + ' LIKE ' + _string('____-__-__%'), *zoned])})"
        return f"{_flag(name)} IS NOT NULL" if kind == "flag" else _is_number(name)

    def lookup(self, names: Sequence[str], coefficients: Lookup) -> str:
        if not names:
            return self.literal(coefficients[()])
        key, spelled = self._key(names[0])
        branches = (
            f"WHEN {spelled[label]} THEN {self.lookup(names[1:], {labels[1:]: value for labels, value in group})}"
            for label, group in groupby(coefficients.items(), key=lambda item: item[0][0])
        )
        return f"CASE {key} {' '.join(branches)} END"

    def _key(self, name: str) -> tuple[str, dict[str, str]]:
        """A label column in one spelling, whatever its type in the database; and each label in that spelling."""
        labels, text = self.fit.encoding.levels[name], _text(name)
        match label_kind(labels):
            case "flag":
                return _flag(name), {"True": "1", "False": "0"}
            case "date":
                text = f"REPLACE({text}, ' 00:00:00', '')"
            case "number":
                direct = f"CASE WHEN {_is_number(name)} THEN {_double(_name(name))} END"
                key = direct if max(map(len, labels)) > 15 else _numeral(name)  # SQLite's text keeps 15 digits
                return key, {label: self.literal(float(label)) for label in labels}
        return text, {label: _string(label) for label in labels}


def sql(fit: Estimate, original_scale: bool) -> str:
    language = Sql(fit)
    writer = Writer(fit, language)
    value = writer.prediction(original_scale)
    # Two steps, since a database may test conditions in any order, and a gap must not reach a cast.
    for conditions in (writer.conditions, [language.present(name) for name in fit.design.features.numbers]):
        if conditions:
            value = f"CASE WHEN {chained(list(dict.fromkeys(conditions)), ' AND ')} THEN {value} END"
    return value if fit.design.features.numbers else _double(value)
