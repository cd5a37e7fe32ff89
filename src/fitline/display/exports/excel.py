"""One cell formula for Excel and LibreOffice, which is #N/A where `predict` gives nothing.

A spreadsheet counts a blank as 0 and finds "north" equal to "North", so cells are counted and labels matched by EXACT.
A truth is 1, 0, or 0.5 if it is unknown, which makes `and` the least of its parts and `or` the greatest.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from fitline.design.derived import needed_columns
from fitline.display.exports.expression import (
    key_of,
    label_kind,
    missing_numbers,
    number_kind,
    own_numbers,
    prediction,
    seconds_of,
    spellings_in_condition,
    spellings_of,
)
from fitline.display.exports.translate import Key, Lookup
from fitline.errors import FitlineError
from fitline.formula.functions import Function
from fitline.result import Result

LONGEST_FORMULA, LONGEST_STRING = 8192, 255  # Excel's limits
ROW = 2  # under a header
EPOCH = "DATE(1970,1,1)"  # a workbook may count its days from 1900 or from 1904


def cells_of(fit: Result) -> dict[str, str]:
    """For each column that the formula reads, the cell that must hold it: A2, B2, ... in the formula's order."""
    return {name: f"{_letters(place)}{ROW}" for place, name in enumerate(needed_columns(fit.design))}


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _array(items: Iterable[str]) -> str:
    return "{" + ",".join(items) + "}"


def _string(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _trimmed(label: str) -> str:
    return re.sub(" +", " ", label)  # as TRIM does


@dataclass(frozen=True)
class Excel:
    fit: Result
    cells: dict[str, str]

    def literal(self, value: float) -> str:
        return repr(value).removesuffix(".0").upper()

    def divisor(self, expression: str) -> str:
        return expression

    def column(self, name: str, guarded: bool) -> str:
        cell, kind = self.cells[name], number_kind(self.fit, name)
        value = f"({cell}-{EPOCH})" if kind == "date" else cell
        return f"IF({self._is_number(name)},1*{value},NA())" if guarded else value

    def _is_number(self, name: str) -> str:
        cell, kind = self.cells[name], number_kind(self.fit, name)
        is_number = f"OR(ISNUMBER({cell}),ISLOGICAL({cell}))" if kind == "flag" else f"ISNUMBER({cell})"
        gaps = [] if kind == "date" else missing_numbers(self.fit)
        return "*".join([is_number, *(f"({cell}<>{self.literal(number)})" for number in gaps)])

    def called(self, function: Function, argument: str) -> str | None:
        return function.cell and function.cell.format(x=argument)

    def power(self, base: str, exponent: str | float) -> str:
        return f"POWER({base},{exponent if isinstance(exponent, str) else self.literal(exponent)})"

    def piecewise(self, value: str, edges: Sequence[str], bodies: Sequence[str]) -> str:
        return f"CHOOSE(1+SUMPRODUCT(1*(1*{value}>={_array(edges)})),{','.join(bodies)})"

    def compared(self, left: str, sign: str, right: str) -> str:
        return f"IFERROR(1*(1*{left}{sign}1*{right}),0.5)"  # until it is multiplied, TRUE is above every number

    def among(self, name: str, labels: Sequence[str]) -> str:
        spellings, words = spellings_in_condition(self.fit, name, labels)
        matches = self._matches(name, list(spellings), spellings, words)
        return f"IF({self.lacks_label(name)},0.5,1*(SUMPRODUCT(1*{matches})>0))"

    def same_label(self, name: str, other: str) -> str:
        gaps = f"{self.lacks_label(name)}+{self.lacks_label(other)}"
        return f"IF({gaps},0.5,1*EXACT(TRIM({self.cells[name]}),TRIM({self.cells[other]})))"

    def lacks_label(self, name: str) -> str:
        gaps = _array(map(_string, ("", *self.fit.choices.missing)))
        return f"(1*(SUMPRODUCT(1*EXACT(TRIM({self.cells[name]}),{gaps}))>0))"

    def lacks(self, value: str) -> str:
        return f"(1*ISERROR({value}))"

    def joined(self, operator: str, truths: Sequence[str]) -> str:
        if operator == "not":
            return f"(1-{truths[0]})"
        return f"{'MIN' if operator == 'and' else 'MAX'}({','.join(truths)})"

    def as_number(self, truth: str) -> str:
        return f"CHOOSE(1+2*{truth},0,NA(),1)"

    def lookup(self, keys: Sequence[Key], coefficients: Lookup) -> str:
        used = {labels: value for labels, value in coefficients.items() if value}
        matches = [self._holds(key, [labels[place] for labels in used]) for place, key in enumerate(keys)]
        return f"SUMPRODUCT({'*'.join(matches)}*{_array(map(self.literal, used.values()))})" if used else "0"

    def _holds(self, key: Key, labels: Sequence[str]) -> str:
        if isinstance(key, str):
            return self._matches(key, labels, *spellings_of(self.fit, key))
        value, meanings = key
        return f"({value}={_array(self.literal(meanings[label]) for label in labels)})"

    def _matches(self, name: str, labels: Sequence[str], every: Collection[str], words: Sequence[str] = ()) -> str:
        """For each of these labels, whether the column's cell holds it. `every` label tells what kind they are."""
        cell = self.cells[name]
        match label_kind(every):
            case "flag":
                spellings = (
                    _array(f'"{label.upper()}"' for label in labels),
                    _array(f'"{int(x == "True")}"' for x in labels),
                )
                return "(" + "+".join(f"EXACT(UPPER(TRIM({cell})),{spelled})" for spelled in spellings) + ")"
            case "date":
                seconds = _array(self.literal(seconds_of(label)) for label in labels)
                return f"(ROUND((N({cell})-{EPOCH})*86400,0)={seconds})"
            case "number" if not all(label.isdigit() for label in every):  # as text, these depend on the locale
                return f"ISNUMBER({cell})*({cell}={_array(label.upper() for label in labels)})"
        if max(map(len, every)) > LONGEST_STRING:
            raise FitlineError(
                f"Column {name} has a label of more than {LONGEST_STRING} characters, too long for a formula.\n"
                "Shorten the labels, or export --to sql."
            )
        if len(set(map(_trimmed, every))) == len(every):
            cell, labels, words = f"TRIM({cell})", list(map(_trimmed, labels)), list(map(_trimmed, words))
        if len(words) == len(every):
            cell = f"LOWER({cell})"
        elif words:
            is_word = f"SUMPRODUCT(1*EXACT(LOWER({cell}),{_array(map(_string, words))}))"
            cell = f"IF({is_word},LOWER({cell}),{cell})"
        return f"EXACT({cell},{_array(map(_string, labels))})"

    def present(self) -> Iterator[str]:
        """Factors that are all 1 when the row has every number, and only labels that the fit saw."""
        numbers = set(own_numbers(self.fit))
        plain = {name for name in numbers if number_kind(self.fit, name) != "flag"}
        for counted, run in groupby(self.cells, key=plain.__contains__):
            names = [name for name in run if name in numbers]
            if counted and len(names) > 1 and not missing_numbers(self.fit):
                yield f"(COUNT({self.cells[names[0]]}:{self.cells[names[-1]]})={len(names)})"
            else:
                yield from map(self._is_number, names)
        for name in self.fit.encoding.levels:
            labels = list(spellings_of(self.fit, name).labels)
            yield f"SUMPRODUCT(1*{self._holds(key_of(self.fit, self, name), labels)})"


def excel(fit: Result, original_scale: bool) -> str:
    language = Excel(fit, cells_of(fit))
    value, present = prediction(fit, language, original_scale), "*".join(language.present())
    # Spaces count towards the limit, and between two cells a space is an operator. Every other piece is a string.
    pieces = (f"=IF({present},{value},NA())" if present else f"={value}").split('"')
    formula = '"'.join(
        piece if at % 2 else piece.replace(" ", "").replace("+-", "-") for at, piece in enumerate(pieces)
    )
    if len(formula) > LONGEST_FORMULA:
        raise FitlineError(
            f"The cell formula would have {len(formula):,} characters, and Excel's limit is {LONGEST_FORMULA:,}.\n"
            "Fit fewer terms, or export the coefficients --to csv."
        )
    return formula
