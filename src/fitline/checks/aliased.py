"""Terms that were left out because earlier ones already say all that they do."""

from __future__ import annotations

from fitline.checks.finding import Evidence, Finding
from fitline.checks.rewrite import without
from fitline.inference.estimate import Estimate
from fitline.solve.solution import Alias
from fitline.words import agreeing, counted, listing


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
        message = (
            f"The fit leaves out {counted(count, 'term')}: "
            f"{listing((_reason(fit, alias) for alias in fit.solution.aliased), between='; ')}. "
            "The data cannot tell such a term's effect from those of the terms that it repeats, which take it over."
        )
    left_out = {alias.column for alias in fit.solution.aliased}
    in_use = {column.term for j, column in enumerate(fit.encoding.columns) if j not in left_out}
    idle = [term for term in fit.design.terms if term not in in_use]
    return Finding("aliased", message, evidence.refit(without(fit.design, idle)) if len(idle) <= 20 else None)


def _reason(fit: Estimate, alias: Alias) -> str:
    names = fit.encoding.names
    repeated = [names[j] for j in alias.repeats if j >= fit.design.intercept]
    if not repeated:
        return f"{names[alias.column]} is {'constant, so it repeats the Intercept' if alias.repeats else 'always 0'}"
    return f"{names[alias.column]} {agreeing(len(repeated), 'repeats', 'is a combination of')} {listing(repeated)}"
