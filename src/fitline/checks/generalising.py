"""`underfit` and `overfit`: whether more rows, a richer formula or a penalty would help. Each cure is tried first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fitline.call import Call
from fitline.checks.degrees import Degrees
from fitline.checks.finding import Finding
from fitline.design.bind import Design
from fitline.inference.distributions import f_tail
from fitline.inference.splits import Errors, Splits
from fitline.questions.compare import covering
from fitline.questions.curves import Point, over_degree, over_ridge
from fitline.words import counted, rough

LEAST_GAIN = 0.03  # of the error on unseen rows, for a cure to be worth telling
CHANCE_GAIN = 3  # over the number of unseen rows, about what a cure can gain by luck
SIGNIFICANT = 0.002  # for the higher powers, on the fitted rows
WIDE_GAP = 1.25  # the unseen error over the fitted one
MORE_DEGREES, MOST_TRIED_TERMS = 3, 300


@dataclass(frozen=True, eq=False)
class Trial:
    splits: Splits
    design: Design
    degrees: Degrees | None
    call: Call

    @cached_property
    def errors(self) -> Errors:
        return self.splits.errors(self.design)

    def terms(self, design: Design) -> int:
        return len(self.splits.summary.encoding_of(design).names)

    def fit(self, formula: str | None = None, **options: object) -> str:
        """The command that fits this, and shows its error on the same unseen rows."""
        if "holdout" not in (*self.call.options, *self.call.arrays):
            options["folds"] = len(self.splits.splits)
        return str(self.call.changed(formula, "fit", over=None, plot=None, **options))


def findings_of(trial: Trial) -> list[Finding]:
    target_spread = (trial.splits.summary.gram.squares[-1] / trial.splits.summary.gram.weight) ** 0.5
    if trial.errors.unseen <= 1e-9 * target_spread or not target_spread:  # there is no error to lower
        return []
    finding = _underfit(trial) or _overfit(trial)
    return [finding] if finding else []


def _best(points: Sequence[Point], against: float, splits: Splits) -> Point | None:
    """The first that is about as good as any, if it gains more than luck could."""
    lowest = min((point.unseen_rmse for point in points), default=against)
    if lowest >= (1 - max(LEAST_GAIN, min(CHANCE_GAIN / splits.unseen_rows, 0.3))) * against:
        return None
    return next(point for point in points if point.unseen_rmse <= 1.02 * lowest)


def _underfit(trial: Trial) -> Finding | None:
    degrees, splits = trial.degrees, trial.splits
    if degrees is None:
        return None
    highest = max(degrees.given + MORE_DEGREES, degrees.highest if trial.call.options.get("over") == "degree" else 0)
    richer = {
        degree: degrees.at(degree) for degree in range(degrees.given + 1, highest + 1) if degrees.is_advisable(degree)
    }
    terms = {d: trial.terms(trial.design) + (d - degrees.given) * len(degrees.bases) for d in richer}
    richer = {degree: design for degree, design in richer.items() if terms[degree] < splits.training_rows - 1}
    if not all(map(splits.covers, richer.values())):
        richer = {degree: design for degree, design in richer.items() if terms[degree] <= MOST_TRIED_TERMS}
        splits = splits.on_sample(covering([trial.design, *richer.values()])) if richer else splits
    if not richer or not splits.splits:
        return None
    given = splits.errors(trial.design)
    if (best := _best(over_degree(splits, richer), given.unseen, splits)) is None:
        return None
    degree = int(best.at)
    added, spare = terms[degree] - trial.terms(trial.design), splits.training_rows - terms[degree]
    gain = (given.fitted / best.fitted_rmse) ** 2 - 1 if best.fitted_rmse else 1e30
    if spare < 1 or f_tail(max(gain, 0) * spare / added, added, spare) > SIGNIFICANT:
        return None
    sampled = f", in a sample of {splits.summary.rows:,}" if splits.summary.rows < trial.splits.summary.rows else ""
    hopeless = (
        f" More rows or a penalty will not get there: even on its own rows its error is {rough(given.fitted)}."
        if given.fitted > best.unseen_rmse
        else ""
    )
    return Finding(
        "underfit",
        f"The formula is too stiff for the data, and a richer one would help. Degree {degree} lowers the error on "
        f"unseen rows from {rough(given.unseen)} to {rough(best.unseen_rmse)}{sampled}.{hopeless}",
        trial.fit(richer[degree].formula),
    )


def _overfit(trial: Trial) -> Finding | None:
    splits, degrees, (fitted, unseen) = trial.splits, trial.degrees, trial.errors
    terms, rows = trial.terms(trial.design), splits.training_rows
    if terms <= 2 or unseen < 1.05 * fitted:  # nothing is simpler than a line
        return None
    lower = (
        {degree: degrees.at(degree) for degree in range(1, degrees.given) if degrees.is_advisable(degree)}
        if degrees
        else {}
    )
    lower = {degree: design for degree, design in lower.items() if splits.covers(design)}
    simpler = _best(over_degree(splits, lower), unseen, splits)
    penalised = _best(sorted(over_ridge(splits, trial.design), key=lambda point: point.unseen_rmse), unseen, splits)
    # With many rows for each term, a gap is more likely luck, or unseen rows of another kind.
    has_cure = (simpler or penalised) and (terms >= 0.05 * rows or unseen > 2 * fitted)
    if not has_cure and not (unseen > WIDE_GAP * fitted and terms >= 0.15 * rows):
        return None

    cures = {}
    if simpler:
        cures[f"Degree {simpler.at} lowers the second to {rough(simpler.unseen_rmse)}."] = trial.fit(
            lower[int(simpler.at)].formula
        )
    if penalised:
        cures[f"A penalty of {penalised.at:g} lowers the second to {rough(penalised.unseen_rmse)}."] = trial.fit(
            ridge=f"{penalised.at:g}"
        )
    commands = list(cures.values())
    if (
        simpler
        and penalised
        and (trial.call.options.get("over") == "ridge" or penalised.unseen_rmse < 0.9 * simpler.unseen_rmse)
    ):
        commands.reverse()
    other_curve = trial.call.changed(
        plot=None, over="ridge" if trial.call.options.get("over", "rows") == "rows" else "rows"
    )
    return Finding(
        "overfit",
        f"With {counted(terms, 'term')} for {counted(rows, 'row')}, the fit learns their noise: its error is "
        f"{rough(fitted)} on them, and {rough(unseen)} on unseen rows. More rows would help. "
        + (" ".join(cures) or "A penalty would not do much."),
        commands[0] if commands else str(other_curve),
    )
