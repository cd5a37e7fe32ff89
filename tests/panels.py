"""fixest's answers on an invented panel. fixtures/panel.R makes both."""

import csv
from dataclasses import dataclass
from pathlib import Path

import pytest

import fitline

PANEL = Path(__file__).parent / "fixtures" / "panel.csv"


@dataclass
class Case:
    row: dict

    def __str__(self):
        return " ".join(self.row[key] for key in ("formula", "errors", "weights"))

    def numbers(self, key):
        return [float(word) for word in self.row[key].split()]

    def fit(self, data=PANEL, **options):
        errors = self.row["errors"] or None
        options["errors" if errors == "hc1" else "cluster"] = errors
        return fitline.fit(data, self.row["formula"], weights=self.row["weights"] or None, **options)

    def check(self, model):
        assert model.to_dict()["rows"]["used"] == int(self.row["rows"])
        assert model.coef == pytest.approx(self.numbers("estimate"), rel=1e-9)
        assert model.stderr == pytest.approx(self.numbers("stderr"), rel=1e-8)
        assert model.p == pytest.approx(self.numbers("p"), rel=1e-6)


def fixest_cases(wanted):
    with PANEL.with_suffix(".tsv").open() as file:
        return [Case(row) for row in csv.DictReader(file, delimiter="\t") if wanted(row["formula"])]
