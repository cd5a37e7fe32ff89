"""A model for use elsewhere: as an expression for a database or a spreadsheet, or as a table for a document."""

from __future__ import annotations

from fitline.arguments import one_of
from fitline.display.exports.dialects import DIALECTS
from fitline.display.exports.excel import cells_of, excel
from fitline.display.exports.sql import sql
from fitline.display.exports.tables import TABLES
from fitline.errors import UsageError
from fitline.formula.tree import Name, names_in
from fitline.questions.predict import back_to_original
from fitline.result import Result

__all__ = ["cells_of", "export_note", "exported"]
EXPRESSIONS = ("sql", "excel")


def exported(model: Result, to: str, original_scale: bool, dialect: str | None = None) -> str:
    if dialect is not None and to != "sql":
        raise UsageError(f"--dialect names a database, so it goes with --to sql. Leave it out for {to}.")
    if to in TABLES:
        if original_scale:
            raise UsageError(f"--original-scale is for sql and excel, which predict. Leave it out for {to}.")
        return TABLES[to](model)
    if original_scale:
        back_to_original(model)  # refuses what cannot be undone
    if model.design.absorbed:
        raise UsageError(
            "Absorbed effects cannot be exported as an expression.\nUse fitline predict, or fit them as labels."
        )
    if to == "excel":
        return excel(model, original_scale)
    if local := [name for name in model.design.dates if model.choices.types.get(name) == "local"]:
        raise UsageError(
            f"{local[0]} was read by its own clock, which a database may not keep, so the SQL could be wrong.\n"
            "Use fitline predict, or fit a column of local times that has no zone."
        )
    return sql(model, original_scale, None if dialect is None else one_of("--dialect", dialect, tuple(DIALECTS)))


def export_note(model: Result, to: str, original_scale: bool) -> str | None:
    """What a person needs to know that the bare expression cannot say."""
    notes, target = [], model.design.outcome
    if to == "excel" and (cells := cells_of(model)):
        notes.append("; ".join(f"{cell} holds {name}" for name, cell in cells.items()) + ".")
    if to in EXPRESSIONS and not isinstance(target.node, Name):
        notes.append(f"It predicts {next(names_in(target.node)).text if original_scale else target.name}.")
    return " ".join(notes) or None
