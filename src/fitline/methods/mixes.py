"""What a formula's absorbed effects and instruments do not go with. It is refused before any data is read."""

from __future__ import annotations

from fitline.design.bind import Design
from fitline.errors import UsageError
from fitline.options import OPTIONS
from fitline.spec import Spec

COMMANDS = ("fit", "table")
OTHER_METHODS = ("ridge", "lasso", "loss", "quantile")
NOT_WITH_ABSORBED = (*OTHER_METHODS, "folds")


def check_formula(spec: Spec, design: Design) -> None:
    if not design.absorbed and not design.instruments:
        return
    part = "absorbed effects" if design.absorbed else "instruments"
    instead = "Write those columns as terms, as in C(firm)." if design.absorbed else "Leave out the part after the bar."
    if spec.command not in COMMANDS and (design.absorbed or spec.command != "summarize"):
        raise UsageError(f"{spec.command} does not take a formula with {part}.\n{instead} Or use fit.")
    for name in spec.some(*OTHER_METHODS):
        raise UsageError(f"{OPTIONS[name].flag} and {part} cannot go together: those are for least squares.\n{instead}")
    if spec.folds is not None:
        raise UsageError(f"--folds and {part} cannot go together.\nUse --holdout to measure the error on unseen rows.")
    if spec.errors in ("hc2", "hc3") and len(design.absorbed) > 1:
        raise UsageError(
            f"--errors {spec.errors} and several absorbed terms cannot go together: it needs each row's exact leverage."
            "\nUse --errors hc1, or --cluster."
        )
