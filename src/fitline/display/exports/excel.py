"""One cell formula for Excel and LibreOffice, which is #N/A where `predict` gives nothing.

A spreadsheet counts a blank as 0 and finds "north" equal to "North", so cells are counted and labels matched by EXACT.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from fitline.display.exports.expression import Lookup, Writer, label_kind, number_kind
from fitline.errors import FitlineError
from fitline.inference.estimate import Estimate
from fitline.questions.typical import feature_columns

LONGEST_FORMULA, LONGEST_STRING = 8192, 255  # Excel's limits
ROW = 2  # under a header
EPOCH = "DATE(1970,1,1)"  # a workbook may count its days from 1900 or from 1904


def cells_of(fit: Estimate) -> dict[str, str]:
    """For each column that the formula reads, the cell that must hold it: A2, B2, ... in the formula's order."""
    return {name: f"{_letters(place)}{ROW}" for place, name in enumerate(feature_columns(fit))}


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _array(items: Iterable[str]) -> str:
    return "{" + ",".join(items) + "}"


def _trimmed(label: str) -> str:
    return re.sub(" +", " ", label)  # as TRIM does


@dataclass(frozen=True)
class Excel:
    fit: Estimate
    cells: dict[str, str]

    def literal(self, value: float) -> str:
        return repr(value).removesuffix(".0").upper()

    def divisor(self, expression: str) -> str:
        return expression

    def column(self, name: str) -> str:
        return f"({self.cells[name]}-{EPOCH})" if number_kind(self.fit, name) == "date" else self.cells[name]

    def lookup(self, names: Sequence[str], coefficients: Lookup) -> str:
        used = {labels: value for labels, value in coefficients.items() if value}
        matches = [self._matches(name, [labels[place] for labels in used]) for place, name in enumerate(names)]
        return f"SUMPRODUCT({'*'.join(matches)}*{_array(map(self.literal, used.values()))})" if used else "0"

    def _matches(self, name: str, labels: Sequence[str]) -> str:
        """For each of these labels, whether the column's cell holds it."""
        cell, every = self.cells[name], self.fit.encoding.levels[name]
        match label_kind(every):
            case "flag":
                spellings = (
                    _array(f'"{label.upper()}"' for label in labels),
                    _array(f'"{int(x == "True")}"' for x in labels),
                )
                return "(" + "+".join(f"EXACT(UPPER(TRIM({cell})),{spelled})" for spelled in spellings) + ")"
            case "date":
                days = (str((date.fromisoformat(label) - date(1970, 1, 1)).days) for label in labels)
                return f"(N({cell})-{EPOCH}={_array(days)})"
            case "number" if not all(label.isdigit() for label in every):  # as text, these depend on the locale
                return f"ISNUMBER({cell})*({cell}={_array(label.upper() for label in labels)})"
        if max(map(len, every)) > LONGEST_STRING:
            raise FitlineError(
                f"Column {name} has a label of more than {LONGEST_STRING} characters, too long for a formula.\n"
                "Shorten the labels, or export --to sql."
            )
        if len(set(map(_trimmed, every))) == len(every):
            cell, labels = f"TRIM({cell})", list(map(_trimmed, labels))
        strings = ('"' + label.replace('"', '""') + '"' for label in labels)
        return f"EXACT({cell},{_array(strings)})"

    def present(self) -> Iterator[str]:
        """Factors that are all 1 when the row has every number, and only labels that the fit saw."""
        numbers = set(self.fit.design.features.numbers)
        plain = {name for name in numbers if number_kind(self.fit, name) != "flag"}
        for counted, run in groupby(self.cells, key=plain.__contains__):
            cells = [self.cells[name] for name in run if name in numbers]
            if counted and len(cells) > 1:
                yield f"(COUNT({cells[0]}:{cells[-1]})={len(cells)})"
            else:
                yield from (f"ISNUMBER({c})" if counted else f"OR(ISNUMBER({c}),ISLOGICAL({c}))" for c in cells)
        for name, labels in self.fit.encoding.levels.items():
            yield f"SUMPRODUCT(1*{self._matches(name, labels)})"


def excel(fit: Estimate, original_scale: bool) -> str:
    language = Excel(fit, cells_of(fit))
    value, present = Writer(fit, language).prediction(original_scale), "*".join(language.present())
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
