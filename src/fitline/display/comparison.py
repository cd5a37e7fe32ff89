"""What `compare` gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fitline.display.answers import remarks
from fitline.display.shown import Shown, columns_of, rows_in_words
from fitline.questions.compare import Candidate, Ranking
from fitline.words import Line, Paragraph, Table, counted, figure, p_value


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    ranking: Ranking

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "ranking"), name)

    def table_columns(self) -> Mapping[str, Any]:
        return columns_of(Candidate._fields, self.ranking.models)

    def paragraphs(self) -> list[Paragraph]:
        ranking = self.ranking
        used = rows_in_words(ranking.rows, ranking.dropped, ranking.left_out)
        rows = [
            [
                m.formula,
                str(m.terms),
                figure(m.cv_rmse),
                figure(m.cv_r2, 4),
                figure(m.rmse),
                figure(m.r2, 4),
                figure(m.aic, 6),
                "best" if place == 0 else "within the noise" * m.within_noise,
            ]
            for place, m in enumerate(ranking.models)
        ]
        header = ["formula", "terms", "unseen RMSE", "unseen R²", "fitted RMSE", "R²", "AIC", ""]
        verdict = [Line(f"Guessing the mean gives an RMSE of {figure(ranking.baseline_rmse)}.")]
        simplest = min((m for m in ranking.models if m.within_noise), key=lambda m: m.terms, default=None)
        if simplest and simplest.terms < ranking.models[0].terms:
            verdict.append(Line(f"The simplest that is within the noise of the best: {simplest.formula}", "strong"))
        tests = [
            [test.larger, test.smaller, str(test.df), figure(test.f, 4), p_value(test.p)] for test in ranking.nested
        ]
        return [
            [
                Line(f"Predicting {ranking.target}", "strong"),
                Line(f"{used}, {counted(ranking.folds, 'fold')}", "quiet"),
            ],
            [Table(header, rows, "<>>>>>><")],
            verdict,
            [Table(["F test of", "against", "df", "F", "p"], tests, "<<>"), *self._about_tests()] if tests else [],
        ]

    def _about_tests(self) -> list[Line]:
        sandwich, notes = self.ranking.sandwich, [(test.larger, test.note) for test in self.ranking.nested if test.note]
        return remarks([f"These are Wald tests, whose errors are {sandwich.about}."] if sandwich else [], notes)
