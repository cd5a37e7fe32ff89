"""What one cell means: the grammar of numbers, booleans and dates as people write them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fitline.sources.base import MISSING_SPELLINGS, Kind, clean_name
from fitline.sources.cells.dates import days, read_date

# A form is what a column must settle before it can be read: its decimal mark, or the order of its dates.
FORMS: dict[Kind, tuple[str, ...]] = {"number": (".", ","), "date": ("dmy", "mdy"), "boolean": ("",), "label": ()}
PLAIN = r"[ \t]*+[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+[ \t]*+"

_plain = re.compile(PLAIN).fullmatch
_TYPOGRAPHY = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("−–’\u2009", "--' ")
_MONEY = r"(?:(?:US|AU|CA|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪฿₫₴₦₱￥]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr|zł|Kč)"
_EXPONENT = r"(?:[eE][-+]?[0-9]+|D[-+][0-9]{2})?"  # D is Fortran's
_BOOLEANS = {"true": 1.0, "false": 0.0}
# One or two letters, or three that begin no month, currency, infinity or boolean: most labels are so.
_only_a_word = re.compile(
    r"(?!jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|usd|eur|gbp|chf|jpy|cad|aud|inr|inf|tru|fal)(?:[a-z]{3}|[a-z]{1,2}$)",
    re.IGNORECASE | re.ASCII,
).match
_ENOUGH_VOTES = 9


class Number(NamedTuple):
    sign: float
    digits: str  # as `float` reads them
    power: int = 0  # of ten: -2 for a percentage, 3 for `10.3k`


@cache
def _grammar(mark: str) -> re.Pattern[str]:
    point, group = re.escape(mark), "[,' ]" if mark == "." else "[.' ]"
    grouped = rf"[1-9][0-9]{{0,2}}(?P<group>{group})(?:[0-9]{{3}}(?P=group))*[0-9]{{3}}"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    body = rf"(?:(?:{grouped}{lakhs}|[0-9]+)(?:{point}[0-9]*)?|{point}[0-9]+){_EXPONENT}"
    before, after = rf"(?:[-+( ]|{_MONEY})*+", rf"(?:[-)% ]|{_MONEY})*+"
    return re.compile(rf"(?P<before>{before})(?P<body>{body})(?P<thousands>k(?![a-z]))?(?P<after>{after})")


def split_number(text: str, mark: str) -> Number | None:
    """The parts of a number such as `$(1,200.50)`, or None if the text is not one."""
    text = clean_name(text).translate(_TYPOGRAPHY)
    found = _grammar(mark).fullmatch(text)
    if not found:
        if re.fullmatch(r"[-+]?(?:inf|infinity|∞)", text.lower()):
            return Number(-1.0 if text[0] == "-" else 1.0, "inf")
        # Accountants write zero as a dash beside the currency.
        return Number(1.0, "0") if re.fullmatch(rf"{_MONEY} *-+|-+ *{_MONEY}", text) else None
    signs = "".join(char for char in f"{found['before']}n{found['after']}" if char in "-+()n")
    percents = found["after"].count("%")
    if signs not in ("n", "+n", "-n", "n-", "(n)") or percents > 1:
        return None
    digits = "".join(char for char in found["body"] if char == mark or char not in ".,' ")
    digits = digits.replace(",", ".").replace("D", "e")
    return Number(1.0 if signs in ("n", "+n") else -1.0, digits, 3 * bool(found["thousands"]) - 2 * percents)


def is_bare(cell: Any, mark: str | None) -> bool:
    """Whether `float` alone reads the cell, as it does most."""
    return bool(_plain(cell)) and (mark == "." or "." not in cell) if isinstance(cell, str) else type(cell) is float


def read_number(text: str, mark: str) -> float | None:
    if is_bare(text, mark):
        return float(text)
    number = split_number(text, mark)
    if number is None:
        return None
    if number.power and "e" not in number.digits.lower():
        return number.sign * float(f"{number.digits}e{number.power}")  # scaling afterwards would round twice
    return number.sign * float(number.digits) * 10.0**number.power


def mark_after(text: str) -> str | None:
    """The note in a cell such as `44.6#` or `125 b`, if it is a number with a short one after it."""
    found = re.fullmatch(r"(.*[0-9]) ?([^\d\s.,][^\d\s]{0,3})", clean_name(text)[:80])
    return found[2] if found and found[2].isprintable() and kind_of(found[1]) == "number" else None


def stripped(cell: Any, marks: Collection[str]) -> Any:
    """The cell without the marks of `--strip` at its end, if that leaves a number or a gap."""
    if not marks or not isinstance(cell, str):
        return cell
    text = clean_name(cell)
    while mark := max((mark for mark in marks if text.endswith(mark)), key=len, default=None):
        text = text.removesuffix(mark).rstrip()
    return text if kind_of(text) == "number" or is_gap(text) else cell


_READERS: dict[Kind, Callable[[str, str], float | None]] = {
    "number": read_number,
    "date": read_date,
    "boolean": lambda text, _: _BOOLEANS.get(clean_name(text).lower()),
}


def readings(cell: Any, kind: Kind, form: str | None = None) -> set[float]:
    """The values that a cell could have in a column of this kind: none for a word, two when it is ambiguous."""
    if isinstance(cell, str):
        values = (_READERS[kind](cell, each) for each in ((form,) if form else FORMS[kind]))
        return {value for value in values if value is not None}
    own = kind_of(cell)
    if own != kind and (own, kind) != ("boolean", "number"):
        return set()
    if isinstance(cell, date):
        return {days(cell)}
    try:
        return {cell / timedelta(days=1) if isinstance(cell, timedelta) else float(cell)}
    except OverflowError:
        return {float("inf")}


def kind_of(cell: Any) -> Kind:
    if isinstance(cell, str):
        return _kind_of_text(cell)
    if isinstance(cell, bool | np.bool_):
        return "boolean"
    if isinstance(cell, Real | Decimal | timedelta):
        return "number"
    return "date" if isinstance(cell, date) else "label"


def _kind_of_text(text: str) -> Kind:
    if _plain(text):
        return "number"
    if _only_a_word(text):
        return "label"
    return next((kind for kind, read in _READERS.items() if _fits(read, text, FORMS[kind])), "label")


def _fits(read: Callable[[str, str], float | None], text: str, forms: Iterable[str]) -> bool:
    return any(read(text, form) is not None for form in forms)


def is_gap(cell: Any, missing: Collection[str] = ()) -> bool:
    """Whether a cell among numbers, dates or booleans has no value."""
    if not isinstance(cell, str):
        return spell(cell) == ""
    text = clean_name(cell)
    return text.casefold() in MISSING_SPELLINGS or text in missing


def spell(cell: Any) -> str:
    """A cell as a label, the same from every format: 2020.0 is "2020", and a null is ""."""
    if isinstance(cell, str):
        return clean_name(cell)
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(cell, float | np.floating | Decimal):
        value = float(str(cell))  # by its shortest spelling, so that a float32 0.1 stays 0.1
        return "" if value != value else str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)
    if isinstance(cell, datetime):
        return str(cell).removesuffix("+00:00").removesuffix(" 00:00:00")
    return clean_name(str(cell))


class Evidence(NamedTuple):
    form: str | None  # the one that most cells need
    doubts: list[str]  # cells that read differently in the two forms


def evidence(cells: Iterable[Any], kind: Kind) -> Evidence:
    """What some cells say about their column's form: `12,5` and `13/01/2020` settle it, `1,234` does not."""
    votes: Counter[str] = Counter()
    doubts = []
    for cell in cells:
        if not isinstance(cell, str) or (kind == "number" and "." not in cell and "," not in cell):
            continue
        values = {form: value for form in FORMS[kind] if (value := _READERS[kind](cell, form)) is not None}
        if len(set(values.values())) > 1:
            doubts.append(cell)
        elif len(values) == 1:
            votes.update(list(values))
            if votes.total() >= _ENOUGH_VOTES:
                break
    return Evidence(max(FORMS[kind], key=votes.__getitem__) if votes else None, doubts)


def customary(doubts: Collection[str], point: bool) -> str | None:
    """The decimal mark that custom gives to cells that nothing settles: `$1,200`, and `1.234` where `point` holds."""
    dollars = re.compile(r"[-( ]*[$£¥₹][^.]*").fullmatch
    return "." if doubts and all(dollars(cell) if "," in cell else point for cell in doubts) else None


def looks_grouped(cells: Iterable[Any], doubts: Collection[str]) -> bool:
    """Whether `1,200` stands beside `950`. Whatever padded the one with zeros would have written `950,000`."""
    hundreds = re.compile(r"[^\d.,]*(?!999)[1-9]\d\d[^\d.,]*").fullmatch  # 999 often stands for a gap
    padded = any(re.search(r"[.,]\d\d0", cell) for cell in doubts)
    return padded and any(isinstance(cell, str) and hundreds(cell) for cell in cells)


def shown(text: str) -> str:
    """A cell as a message quotes it."""
    start = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:80])
    return start + "..." if len(text) > 80 else start
