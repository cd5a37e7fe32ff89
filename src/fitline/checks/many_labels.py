"""A column with so many labels that it is better absorbed than given a term for each."""

from __future__ import annotations

from fitline.call import Call
from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import in_place_of
from fitline.design.bind import Design
from fitline.formula.parse import split_at_bar
from fitline.formula.tree import quoted
from fitline.methods.mixes import NOT_WITH_ABSORBED
from fitline.questions.tables import MANY_LABELS
from fitline.words import listing


def check(evidence: Evidence) -> Finding | None:
    levels = evidence.fit.encoding.levels
    names = [name for name, labels in levels.items() if len(labels) >= MANY_LABELS]
    command = absorbing(evidence.call, evidence.fit.design, names) if evidence.summary.sample else None
    if command is None:
        return None
    return Finding(
        "many-labels",
        f"{listing(f'{name} has {len(levels[name]):,} labels' for name in names)}, and each is a term. Absorbing them "
        "fits the same model in less time and memory, and keeps their effects out of the table.",
        command,
    )


def absorbing(call: Call, design: Design, names: list[str]) -> str | None:
    """The call with these columns after the bar, unless one is not a term by itself or the call cannot absorb."""
    terms = [term for term in design.terms if len(term.factors) == 1 and term.factors[0].name in names]
    terms = [term for term in terms if term.factors[0].is_label and term not in design.endogenous]
    given = {name for name, value in call.options.items() if value is not None}
    if not terms or len(terms) < len(names) or call.command != "fit" or given & {*NOT_WITH_ABSORBED, "pairs"}:
        return None
    head, rest = split_at_bar(in_place_of(design, terms, []))
    added = " + ".join(name if name in design.derived else quoted(name) for name in names)
    formula = f"{head} | {added} + {rest.lstrip(' |')}" if design.absorbed else f"{head} | {added}{rest}"
    exact_leverage = call.options.get("errors") in ("hc2", "hc3") and len(design.absorbed) + len(names) > 1
    return str(call.changed(formula, **({"errors": "hc1"} if exact_leverage else {})))
