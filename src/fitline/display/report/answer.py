"""What stands above a model's effects: its few chief figures, and how to take what follows."""

from __future__ import annotations

from typing import NamedTuple

from fitline.display.report.sentences import logarithm_of, size, subject
from fitline.questions.headlines import Headlines
from fitline.result import Result
from fitline.words import agreeing, counted, figure, listing


class Tile(NamedTuple):
    value: str
    label: str


def tiles(model: Result) -> list[Tile]:
    design, target = model.design, model.design.target.name
    found = []
    if model.r2 >= 0 and not design.instruments:  # what instruments give is not meant to explain the most
        about = "variation" if design.has_constant else "size (about 0)"
        with_effects = ", absorbed effects included" * bool(design.absorbed)
        found.append(Tile(_share(model.r2), f"of the {about} in {target} is explained{with_effects}"))
        if (within := model.method.facts(model).get("within_r2")) is not None and model.rank:
            found.append(Tile(_share(within), "of what those effects leave"))
    if model.method.fits_the_mean or model.sigma > 0:
        found.append(Tile(_band(model, model.typical_error), f"typical error in {logarithm_of(model)[0]}"))
    later = "later " * (design.time is not None)
    if model.cv:
        found.append(Tile(_band(model, model.cv.rmse), f"on {later}rows that it has not seen"))
    if model.holdout:
        found.append(
            Tile(_band(model, model.holdout.rmse), f"RMSE on {counted(model.holdout.rows, f'{later}row')} held out")
        )
    return [*found, Tile(f"{model.profile.rows:,}", agreeing(model.profile.rows, "row used", "rows used"))]


def _share(r2: float) -> str:
    return f"{figure(min(100 * r2, 99.9 if r2 < 1 else 100), 3) if r2 > 1e-3 else '0'}%"


def _band(model: Result, error: float) -> str:
    """An error in a logarithm is a factor, which reaches further up than down."""
    if logarithm_of(model)[1] and error:
        return f"+{size(model, error)} / {size(model, -error)}"
    return f"± {size(model, error)}"


def warning(model: Result) -> str:
    """What must be known before any effect is read."""
    if model.solution.outcome == "stopped":
        return "The descent stopped short of the best fit. What follows describes that unfinished model, not the data."
    if codes := [finding.code.replace("-", " ") for finding in model.findings]:
        findings = agreeing(len(codes), "finding", "findings")
        return f"Read the {findings} below before relying on this: {listing(codes, 6)}."
    return ""


def lead(model: Result, headlines: Headlines) -> str:
    design, said = model.design, []
    absorbed = listing(term.group for term in design.absorbed) if design.absorbed else ""
    if where := model.profile.left_out.where:
        said.append(f"This is of the rows where {where}.")
    if not headlines.ranked:
        only = f"The model predicts {subject(model)} from {absorbed} alone."
        return " ".join(
            [*said, only if absorbed else f"The model predicts the same {logarithm_of(model)[0]} for every row."]
        )
    if not model.has_errors:
        said.append(f"These estimates come from {model.method.title}, so they have no intervals.")
    elif not model.method.fits_the_mean:
        said.append(f"These estimates come from {model.method.title}, and are not those of the mean.")
    if design.instruments:
        instruments = dict.fromkeys(term.group for term in design.instruments)
        endogenous = listing(dict.fromkeys(term.group for term in design.endogenous))
        they_go = agreeing(len(instruments), "that instrument goes", "those instruments go")
        said.append(
            f"What is said of {endogenous} rests on {listing(instruments)}, "
            f"and holds only if {they_go} with {subject(model)} in no other way."
        )
    alike = ["that are alike in the other columns"] * (len(headlines.ranked) > 1)
    alike += [f"with the effects of {absorbed} taken out"] * bool(absorbed)
    if alike:
        said.append(f"Comparing rows {', '.join(alike)}{', the strongest effect first' * (len(headlines.ranked) > 1)}:")
    return " ".join(said)
