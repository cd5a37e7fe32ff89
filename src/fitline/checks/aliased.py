"""Terms that were left out because earlier ones already say all that they do."""

from __future__ import annotations

from collections.abc import Mapping

from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import without
from fitline.design.encoding import ModelColumn
from fitline.inference.estimate import Estimate
from fitline.questions.tables import entangled_terms
from fitline.solve.solution import Alias
from fitline.words import agreeing, counted, listing


def is_urgent(evidence: Evidence) -> bool:
    return bool(entangled_terms(evidence.fit)) and evidence.fit.df_resid > 0


def check(evidence: Evidence) -> Finding | None:
    fit = evidence.fit
    count = len(fit.solution.aliased)
    if not count:
        return None
    if fit.df_resid <= 0:  # with no row to spare, any column at all is a combination of the earlier ones
        message = (
            f"The rows ran out before {listing(fit.aliased)}, so the fit leaves {agreeing(count, 'it', 'them')} out."
        )
    else:
        reasons = listing((_reason(fit, alias) for alias in fit.solution.aliased), between="; ")
        message = f"The fit leaves out {counted(count, 'term')}: {reasons}. {_consequence(fit)}"
    left_out = {alias.column for alias in fit.solution.aliased}
    in_use = {column.term for j, column in enumerate(fit.encoding.columns) if j not in left_out}
    idle = [term for term in fit.design.terms if term not in in_use]
    if fit.design.absorbed:  # without its parts, an interaction is coded anew and seems to give their effects too
        idle = [term for term in idle if not any(used and set(term.factors) < set(used.factors) for used in in_use)]
    return Finding("aliased", message, evidence.refit(without(fit.design, idle)) if len(idle) <= 20 else None)


def _consequence(fit: Estimate) -> str:
    columns = fit.encoding.columns
    kept = list(dict.fromkeys(_whole(columns[j]) for j in entangled_terms(fit)))
    if not kept:
        taken_by = "the absorbed levels" if _explained(fit) else "the terms that it repeats"
        return f"The data cannot tell such a term's effect from those of {taken_by}, which take it over."
    return (
        "The data cannot tell such a term's effect from those of the terms that it repeats, which take it over. "
        f"So the numbers for {listing(kept)} are not {agreeing(len(kept), 'its', 'their')} own effects, "
        "and they change with the order of the terms."
    )


def _whole(column: ModelColumn) -> str:
    """A label's term goes by the name of its column."""
    return column.term.group if column.term and column.cell else column.name


def _explained(fit: Estimate) -> Mapping[str, list[str]]:
    if not fit.design.absorbed:
        return {}
    from fitline.absorb.effects import FixedEffects  # late, since a plain fit has no need of that room

    return effects.explained if (effects := fit.details(FixedEffects)) else {}


def _reason(fit: Estimate, alias: Alias) -> str:
    names = fit.encoding.names
    name, repeated = names[alias.column], [names[j] for j in alias.repeats if j >= fit.design.intercept]
    absorbed = _explained(fit).get(name, [])
    if len(absorbed) == 1 and not repeated:
        return f"{name} is the same in every row of each {absorbed[0]}"
    repeated += [f"the effects of {listing(absorbed)}"] if absorbed else []
    if not repeated:
        return f"{name} is {'constant, so it repeats the Intercept' if alias.repeats else 'always 0'}"
    return f"{name} {agreeing(len(repeated), 'repeats', 'is a combination of')} {listing(repeated)}"
