"""Several models in one table, a column each, as a journal prints them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from fitline.inference.estimate import Estimate
from fitline.questions.tables import TermRow, entangled_terms, statistics, term_table
from fitline.words import counted, figure

STARS = (0.05, 0.01, 0.001)  # a star for each of these that p is under
IN_BRACKETS = "Standard errors are in brackets."
LONGEST_REPEATED = 12  # characters


class Cell(NamedTuple):
    value: float | int | str | None = None
    mark: str = ""  # what follows an estimate
    is_error: bool = False


class Row(NamedTuple):
    name: str  # empty for the errors under a term's estimates
    cells: list[Cell]


class SideBySide(NamedTuple):
    heading: list[Row]
    terms: list[Row]
    about: list[Row]  # each fit as a whole
    notes: list[str]


def side_by_side(fits: Sequence[Estimate], titles: Sequence[str], stars: bool) -> SideBySide:
    """A model whose title is empty has only its number."""
    heading = [Row("", [Cell(f"({number})") for number in range(1, len(fits) + 1)])]
    heading += [Row("", list(map(Cell, titles)))] if any(titles) else []
    heading.append(Row("", [Cell(fit.design.outcome.name) for fit in fits]))
    terms = _terms(fits, stars)
    cells = [cell for row in terms for cell in row.cells]
    notes = []
    if any(cell.is_error for cell in cells):
        levels = ", ".join(f"{'*' * count} p < {level}" for count, level in enumerate(STARS, 1))
        notes += [IN_BRACKETS, f"{levels}."] if stars else [IN_BRACKETS]
    if any(cell.value == "aliased" for cell in cells):
        notes.append("An aliased term has no estimate, since the rest of the model explains it.")
    if any(cell.mark == "†" for cell in cells):
        notes.append("† The data cannot tell this effect from that of an aliased term.")
    about = _about(fits)
    shared = list(filter(_is_long_and_shared, about))
    notes += [f"{row.name}: {row.cells[0].value}." for row in shared]
    return SideBySide(heading, terms, [row for row in about if row not in shared], notes)


def _is_long_and_shared(row: Row) -> bool:
    """Such words would widen every column, so they are said once below."""
    first, *others = (cell.value for cell in row.cells)
    return isinstance(first, str) and len(first) > LONGEST_REPEATED and set(others) == {first}


def _terms(fits: Sequence[Estimate], stars: bool) -> list[Row]:
    """In the order in which they first appear, and the intercept last."""
    slopes = [name for fit in fits for name in fit.names[fit.design.intercept :]]
    intercepts = [fit.names[0] for fit in fits if fit.design.intercept]
    columns, rows = [_cells_by_term(fit, stars) for fit in fits], []
    for name in dict.fromkeys(slopes + intercepts):
        estimates, errors = zip(*(column.get(name, (Cell(), Cell())) for column in columns), strict=True)
        rows.append(Row(name, list(estimates)))
        if any(error.is_error for error in errors):
            rows.append(Row("", list(errors)))
    return rows


def _cells_by_term(fit: Estimate, stars: bool) -> dict[str, tuple[Cell, Cell]]:
    entangled = {fit.encoding.names[place] for place in entangled_terms(fit)}

    def cells(term: TermRow) -> tuple[Cell, Cell]:
        earned = sum(term.p < level for level in STARS) if stars and term.p is not None else 0
        mark = "†" if term.name in entangled else "*" * earned
        return Cell(term.estimate, mark), Cell(term.stderr, is_error=term.stderr is not None)

    aliased = dict.fromkeys(fit.aliased, (Cell("aliased"), Cell()))
    return {term.name: cells(term) for term in term_table(fit)} | aliased


def _about(fits: Sequence[Estimate]) -> list[Row]:
    """A row that no model has anything for is left out."""
    facts = [fit.method.facts(fit) | statistics(fit)._asdict() for fit in fits]

    def each(value_of: Callable[[Estimate], Any]) -> list[Any]:
        return list(map(value_of, fits))

    def fact(key: str) -> list[Any]:
        return [known.get(key) for known in facts]

    absorbed = [levels or {} for levels in fact("absorbed")]
    first_stages = [{stage["name"]: stage["f"] for stage in stages or ()} for stages in fact("first_stage")]
    rows: dict[str, list[Any]] = {}
    for name in dict.fromkeys(name for levels in absorbed for name in levels):
        rows[f"{name} effects"] = ["yes" if name in levels else "no" for levels in absorbed]
    rows["Rows"] = each(lambda fit: int(fit.profile.rows))
    rows["Observations"] = each(lambda fit: round(fit.profile.observations) if fit.design.counts else None)
    for ending, about_mean in (
        ("", True),
        (" about zero", False),
    ):  # those of a fit with no constant are not comparable
        for name, key in (("R²", "r2"), ("Adjusted R²", "adj_r2")):
            pairs = zip(fits, fact(key), strict=True)
            rows[name + ending] = [r2 if fit.design.has_constant == about_mean else None for fit, r2 in pairs]
    rows["Within R²"] = fact("within_r2")
    if not all(fit.method.least_squares for fit in fits):
        rows["Method"] = list(map(_method, fits, facts))
    rows["Instruments"] = each(lambda fit: ", ".join(dict.fromkeys(term.group for term in fit.design.instruments)))
    for name in dict.fromkeys(name for stages in first_stages for name in stages):
        rows[f"First-stage F, {name}"] = [stages.get(name) for stages in first_stages]
    rows["Offset"] = each(lambda fit: ", ".join(offset.name for offset in fit.design.offsets))
    rows["Weights"] = each(lambda fit: fit.design.weights)
    rows["Where"] = each(lambda fit: fit.profile.left_out.where)
    rows["Errors"] = each(_errors)
    filled = {name: values for name, values in rows.items() if any(value not in (None, "") for value in values)}
    return [Row(name, list(map(Cell, values))) for name, values in filled.items()]


def _method(fit: Estimate, facts: dict[str, Any]) -> str:
    penalty = f", penalty {figure(facts['penalty']['alpha'], 3)}" if "penalty" in facts else ""
    return (
        fit.method.title.removeprefix("exact ")
        + penalty
        + (", stopped short" if fit.solution.outcome == "stopped" else "")
    )


def _errors(fit: Estimate) -> str | None:
    if fit.sandwich is None:
        return "classical" if fit.has_errors else None
    if fit.sandwich.kind == "cluster":
        return f"clustered by {', '.join(fit.design.clusters)}"
    if fit.sandwich.kind == "hac":
        return f"HAC, {counted(fit.sandwich.facts['lags'], 'lag')}"
    return fit.sandwich.kind.replace("hc", "robust HC")
