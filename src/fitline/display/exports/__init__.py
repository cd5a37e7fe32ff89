"""A model for use elsewhere: as an expression for a database or a spreadsheet, or as a table for a document."""

from __future__ import annotations

from fitline.display.exports.excel import cells_of, excel
from fitline.display.exports.sql import sql
from fitline.display.exports.tables import TABLES
from fitline.errors import UsageError
from fitline.formula.tree import Name, names_in
from fitline.questions.predict import back_to_original
from fitline.result import Result

__all__ = ["cells_of", "export_note", "exported"]
EXPRESSIONS = {"sql": sql, "excel": excel}


def exported(model: Result, to: str, original_scale: bool) -> str:
    if to in TABLES:
        if original_scale:
            raise UsageError(f"--original-scale is for sql and excel, which predict. Leave it out for {to}.")
        return TABLES[to](model)
    if original_scale:
        back_to_original(model)  # refuses what cannot be undone
    return EXPRESSIONS[to](model, original_scale)


def export_note(model: Result, to: str, original_scale: bool) -> str | None:
    """What a person needs to know that the bare expression cannot say."""
    notes, target = [], model.design.target
    if to == "excel" and (cells := cells_of(model)):
        notes.append("; ".join(f"{cell} holds {name}" for name, cell in cells.items()) + ".")
    if to in EXPRESSIONS and not isinstance(target.node, Name):
        notes.append(f"It predicts {next(names_in(target.node)).text if original_scale else target.name}.")
    return " ".join(notes) or None
