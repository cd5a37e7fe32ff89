"""A descent that ended before the minimum."""

from __future__ import annotations

import numpy as np

from fitline.checks.finding import Evidence, Finding
from fitline.solve.history import Descent
from fitline.words import counted, percentage, rough

TUNING = ("learning_rate", "steps", "momentum", "standardize", "batch", "epochs", "seed")


def check(evidence: Evidence) -> Finding | None:
    fit, call = evidence.fit, evidence.call
    run = fit.details(Descent)
    if run is None or run.outcome != "stopped":
        return None
    sizes = np.maximum(np.abs(fit.coef), np.abs(run.exact_coef))
    off = np.abs(fit.coef - run.exact_coef) / np.where(sizes > 0, sizes, 1)
    worst = int(off.argmax())
    digits = 5 if off[worst] > 1e-3 else 9
    excess = fit.cost / run.exact_cost - 1 if run.exact_cost else np.inf
    if run.batch is not None and run.batch < fit.profile.rows:
        why = "Steps on batches are noisy, so they wander around the minimum even once they are near it."
    elif excess < 0.05:
        near = percentage(max(excess, 0.01))
        why = (
            f"The cost is within {near} of its lowest, but a flat cost does not mean that the parameters have settled."
        )
    else:
        why = f"The cost is {rough(fit.cost)}, and can fall to {rough(run.exact_cost)}."
    # With a penalty, --standardize says which slopes are penalised, so it is part of the problem.
    tuning = [name for name in TUNING if not (run.regularize and name == "standardize")]
    untuned = call.changed(start=None, **dict.fromkeys(tuning))
    if all(call.options.get(name) is None for name in tuning):
        untuned = untuned.changed(command="fit", standardize=None, regularize=None, ridge=run.regularize or None)
    return Finding(
        "not-converged",
        f"Descent stopped after {counted(run.steps, 'step')}, short of the minimum: {fit.encoding.names[worst]} is "
        f"{rough(fit.coef[worst], digits)}, where the exact fit has {rough(run.exact_coef[worst], digits)}. {why}",
        str(untuned),
    )
