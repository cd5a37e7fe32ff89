"""What the fits of `--by` say to a person: a line a group, and whether the groups really differ."""

from __future__ import annotations

import numpy as np

from fitline.display.layout import cells_wide
from fitline.display.shown import rows_in_words
from fitline.groups.record import Grouped
from fitline.groups.tables import Difference, differences, r2_of, terms_of
from fitline.words import Line, Paragraph, Table, counted, figure, listing, p_value

MOST_LINES, FIRST_LINES = 100, 20  # of more groups than the first number, the second are shown
WIDTH = 100


def heading(grouped: Grouped) -> Paragraph:
    first, by = grouped.first, ", ".join(grouped.groups.by)
    rows = rows_in_words(int(grouped.rows.sum()), grouped.dropped, grouped.left_out)
    about = f"{counted(len(grouped), 'group')} by {by}, {rows}, {first.method.title}"
    if first.design.weighting:
        about += f", weighted by {first.design.weighting}"
    return [Line(first.formula, "strong"), Line(about, "quiet")]


def group_table(grouped: Grouped, width: int = WIDTH, most: int = MOST_LINES) -> Paragraph:
    """As many of the terms as fit in the width."""
    terms, first = terms_of(grouped), grouped.first
    shown = np.arange(len(grouped) if len(grouped) <= most else FIRST_LINES)
    before = [[" / ".join(grouped.groups.by), *grouped.groups.named(shown)]]
    before.append(["rows", *(f"{rows:,}" for rows in grouped.rows[shown].tolist())])
    after = _qualities(grouped, shown)
    room = width - sum(max(map(cells_wide, column)) + 2 for column in before + after)
    columns: list[list[str]] = []
    for term, name in enumerate(terms.names):
        column = [name, *(_with_error(*pair) for pair in zip(*(t[shown, term] for t in terms[1:3]), strict=True))]
        room -= max(map(cells_wide, column)) + 2
        if room < -2 and len(columns) >= 2:
            break
        columns.append(column)
    header, *rows = zip(*before, *columns, *after, strict=True)

    notes = []
    if first.has_errors:
        kind = "" if first.sandwich is None else f", and are {first.sandwich.about.partition(' (')[0]}"
        kind = f" ({first.sandwich.kind.upper()})" if first.sandwich and first.sandwich.kind.startswith("hc") else kind
        notes.append(f"Standard errors are in brackets{kind}.")
    if np.isnan(terms.estimate[shown, : len(columns)]).any():
        notes.append("A dash is a term that the group lacks, or that its other terms already explain.")
    lacking = [counted(len(grouped) - len(shown), "more group")] if len(shown) < len(grouped) else []
    lacking += [counted(len(terms.names) - len(columns), "more term")] if len(columns) < len(terms.names) else []
    if lacking:
        notes.append(f"--out FILE or --json gives {listing(lacking)}.")
    lines = [Line(" ".join(notes), "quiet")] if notes else []
    return [Table(header, rows, "<>"), *lines, *_other_baselines(grouped)]


def _with_error(estimate: float, stderr: float) -> str:
    return figure(estimate, 4) + (f" ({figure(stderr, 2)})" if np.isfinite(stderr) else "")


def _qualities(grouped: Grouped, shown: np.ndarray) -> list[list[str]]:
    first, columns = grouped.first, []
    if np.isfinite(r2 := r2_of(grouped)[shown]).any():
        columns.append(["R²" if first.design.has_constant else "R² about 0", *(figure(each, 3) for each in r2)])
    fits = [grouped.others.get(group) for group in shown.tolist()]
    if penalties := [penalty for fit in fits if fit and (penalty := fit.method.facts(fit).get("penalty"))]:
        columns.append(["penalty", *(figure(penalty["alpha"], 3) for penalty in penalties)])
    if first.cv:
        columns.append(["unseen RMSE", *(figure(fit.cv.rmse, 4) for fit in fits if fit and fit.cv)])
    if first.holdout:
        columns.append(["held-out RMSE", *(figure(fit.holdout.rmse, 4) for fit in fits if fit and fit.holdout)])
    return columns


def _other_baselines(grouped: Grouped) -> list[Line]:
    baselines: dict[str, set[str]] = {}
    for fit in grouped.others.values():
        for name, labels in fit.encoding.levels.items():
            if len(labels) > 1:
                baselines.setdefault(name, set()).add(labels[0])
    names = [name for name, labels in baselines.items() if len(labels) > 1]
    if not names:
        return []
    text = f"The groups do not all have the same first label of {listing(names)}, so their baselines differ."
    return [Line(text, "warning")]


def spread_table(grouped: Grouped) -> Paragraph:
    """For groups that are too many to list."""
    if len(grouped) <= MOST_LINES:
        return []
    terms = terms_of(grouped)
    points = np.nanquantile(terms.estimate, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0).T
    rows = [[name, *(figure(x, 4) for x in row)] for name, row in zip(terms.names, points, strict=True)]
    return [Table(["over the groups", "5%", "25%", "median", "75%", "95%"], rows[:MOST_LINES], "<>")]


def whether_they_differ(grouped: Grouped) -> Paragraph:
    if len(grouped) < 2:
        return []
    tests, first = differences(grouped), grouped.first
    if not tests:
        why = "too few of them have the same terms, with rows to spare" if first.has_errors else "they have no errors"
        return [Line(f"Whether the groups differ is not tested, since {why}.")]
    lines = [Line(_verdict(test, 1 - first.level), "strong") for test in tests]
    if tests[0].groups < len(grouped):
        lines.append(Line(f"That compares the {tests[0].groups:,} groups whose terms can all be judged.", "quiet"))
    if first.design.clusters:
        lines.append(Line("It takes the groups to be independent, as they are if no cluster is in two.", "quiet"))
    return lines


def _verdict(test: Difference, chance: float) -> str:
    subject = "The groups' fits" if test.what == "terms" else "Their slopes"
    finding = "differ by more than chance" if test.p < chance else "differ no more than chance could explain"
    return (
        f"{subject} {finding} (F {figure(test.f, 3)} on {counted(test.df, 'degree')} of freedom, p {p_value(test.p)})."
    )
