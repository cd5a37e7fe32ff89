"""Why the summaries of two designs cannot be merged, and what would let them be."""

from __future__ import annotations

from dataclasses import replace

from fitline.design.bind import Design
from fitline.errors import FitlineError
from fitline.formula.tree import Call, nodes_in, shown, written


def merge_refusal(one: Design, other: Design) -> FitlineError:
    refused = f'A summary of "{one.formula}" cannot be merged with one of "{other.formula}"'
    ours, theirs = _settled(one), _settled(other)
    if differing := [name for name in ours if theirs.get(name, ours[name]) != ours[name]]:
        return FitlineError(
            f"{refused}: each learned {' and '.join(differing)} from its own rows, so their columns differ.\n"
            "Fix the knots or the scale in the formula, the same for every summary. Those of the first are "
            f"{' and '.join(ours[name] for name in differing)}."
        )
    return FitlineError(
        f"{refused}{_difference(one, other)}.\nSummarize both with the same formula, weights and kinds of column."
    )


def _settled(design: Design) -> dict[str, str]:
    """Each call that has settings, by its name, as a formula would give them."""
    nodes = (node for factor in design.factors for node in nodes_in(factor.node, into_derived=True))
    calls = (replace(node, part=None) for node in nodes if isinstance(node, Call) and node.settings)
    return {shown(call): written(call) for call in calls}


def _difference(one: Design, other: Design) -> str:
    """What the formulas' text does not show."""
    if (one.weights, one.counts) != (other.weights, other.counts):
        return ": they have different weights or counts"
    if one.formula != other.formula:
        return ""
    ours, theirs = ({*design.features.labels, *design.dates} for design in (one, other))
    differing = sorted((ours ^ theirs) | (set(one.inputs) ^ set(other.inputs)))
    return f": they differ in {', '.join(differing)}" if differing else ": their columns are in another order"
