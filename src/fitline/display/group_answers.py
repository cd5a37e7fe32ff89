"""The answers of every group of `--by`, as one table for each question."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from fitline.display.answers import Answer, remarks
from fitline.words import Line, Paragraph, Table, counted

MOST_LINES = 100


def of_groups(by: str, answers: Mapping[str, Answer | str]) -> list[Paragraph]:
    """Each group's answer to one question, or why it could not be asked."""
    given = {group: answer.parts() for group, answer in answers.items() if isinstance(answer, Answer)}
    *first, last = [_one_table(by, dict(zip(given, parts, strict=True))) for parts in zip(*given.values(), strict=True)]
    unasked = [(f"{by} {group}", answer) for group, answer in answers.items() if isinstance(answer, str)]
    return [*first, [*last, *remarks([], unasked)]]


def _one_table(by: str, answers: Mapping[str, Answer]) -> Paragraph:
    fullest = max(answers.values(), key=lambda answer: (len(answer.columns()), len(answer)))
    columns = fullest.columns()
    rows: list[Sequence[str]] = []
    shown = 0
    for group, answer in answers.items():
        if rows and len(rows) + len(answer) > MOST_LINES:
            break
        rows += [[group, *row] for row in answer.table(columns).rows[: len(answer)]]
        shown += 1
    explanation = fullest.explanation()
    if any(answer.explanation() != explanation for answer in answers.values()):  # it has figures of one group's own
        explanation = fullest.common_explanation()
    notes = [(f"{name} ({by} {group})", why) for group, answer in answers.items() for name, why in answer.notes()]
    more = [Line(f"--json gives {counted(len(answers) - shown, 'more group')}.", "quiet")] * (shown < len(answers))
    return [Table([by, *fullest.table(columns).header], rows, "<<>"), *more, *remarks(explanation, notes)]
