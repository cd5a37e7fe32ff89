"""The commands. Each is the function of the same name, and each option is that function's keyword."""

from __future__ import annotations

from typing import NamedTuple

from fitline.cli.options import SOURCE

FILES = "json save plot report"


class Command(NamedTuple):
    name: str
    help: str
    parameters: str
    example: str  # the tests run these in order, in an empty folder


COMMANDS = [
    Command("sample", "Write a small synthetic table of houses to try.", "out", "--out houses.csv"),
    Command(
        "peek",
        "The first rows, and each column's type, range and gaps.",
        f"DATA target json plot {SOURCE}",
        "houses.csv",
    ),
    Command(
        "fit",
        "The exact least-squares fit, checked.",
        "DATA|SUMMARY [FORMULA] weights counts errors cluster level ridge lasso l1_ratio folds seed "
        f"{FILES} rows {SOURCE}",
        'houses.csv "price ~ size + age" --save model.json',
    ),
    Command(
        "predict",
        "Predictions with intervals, as CSV.",
        f"MODEL [DATA] at level interval original_scale json out {SOURCE}",
        "model.json --at size=1650,age=12",
    ),
    Command(
        "score", "RMSE, MAE and R² on other rows.", f"MODEL DATA original_scale json {SOURCE}", "model.json houses.csv"
    ),
    Command("show", "A saved model, printed again.", "MODEL json plot report", "model.json"),
    Command(
        "cost",
        "The cost J of some parameters: half the mean squared error.",
        f"DATA|SUMMARY [FORMULA] theta pair json plot {SOURCE}",
        'houses.csv "price ~ size" --theta 50000,150',
    ),
    Command(
        "descend",
        "Gradient descent, and whether it converged.",
        f"DATA|SUMMARY [FORMULA] learning_rate steps start standardize momentum batch epochs seed {FILES} {SOURCE}",
        'houses.csv "price ~ size" --standardize --learning-rate 0.1 --steps 200',
    ),
    Command(
        "grid",
        "The lowest cost on a grid of parameters.",
        f"DATA|SUMMARY [FORMULA] ranges fix {FILES} {SOURCE}",
        'houses.csv "price ~ size" --range size=0:1000:1 --fix Intercept=0',
    ),
    Command(
        "lab",
        "A page on which to feel the cost and gradient descent.",
        f"DATA [FORMULA] out {SOURCE}",
        "houses.csv --out lab.html",
    ),
    Command(
        "compare",
        "Which formula predicts unseen rows best.",
        f"DATA FORMULA... weights counts cluster folds seed json plot {SOURCE}",
        'houses.csv "price ~ size" "price ~ size + age"',
    ),
    Command(
        "export",
        "A model as SQL or a spreadsheet formula, or its table.",
        "MODEL to original_scale out",
        "model.json --to sql",
    ),
    Command(
        "summarize",
        "The one pass over the data, saved so that more rows can be added.",
        f"DATA|SUMMARY [FORMULA] weights counts add json save {SOURCE}",
        'houses.csv "price ~ size" --save summary.json',
    ),
]
