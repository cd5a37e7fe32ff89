"""The commands. Each is the function of the same name, and `options.py` says which options it takes."""

from __future__ import annotations

from typing import NamedTuple


class Command(NamedTuple):
    name: str
    help: str
    arguments: str
    example: str  # the tests run these in order, in an empty folder


ARGUMENTS = {
    "DATA": ("data", "A file, folder, quoted glob, or - for stdin."),
    "DATA|SUMMARY": ("data", "A file, folder, quoted glob, saved summary, or - for stdin."),
    "[DATA]": ("data", "The new rows. Columns are matched by name."),
    "[TABLE]": ("table", "houses (the default); sales, of stores by week; standards, for a calibration; or trial."),
    "MODEL": ("model", "A file written by --save."),
    "[FORMULA]": ("formula", 'As in "y ~ a + b". With none, the last column is the target.'),
    "FORMULA...": ("formulas", "Formulas with the same target."),
    "MODELS...": ("models", "Files written by --save; or DATA, and then a formula for each model."),
}

COMMANDS = [
    Command("sample", "Write a small synthetic table to try.", "[TABLE]", "--out houses.csv"),
    Command("peek", "The first rows, and each column's type, range and gaps.", "DATA", "houses.csv"),
    Command(
        "fit",
        "An exact fit, checked: least squares unless an option says otherwise.",
        "DATA|SUMMARY [FORMULA]",
        'houses.csv "price ~ size + age" --save model.json',
    ),
    Command(
        "predict",
        "Predictions and forecasts with intervals, as CSV.",
        "MODEL [DATA]",
        "model.json --at size=1650,age=12",
    ),
    Command("score", "RMSE, MAE, R² and the cost J on other rows.", "MODEL DATA", "model.json houses.csv"),
    Command("show", "A saved model, printed again.", "MODEL", "model.json"),
    Command(
        "cost",
        "The cost J of some parameters: half the mean squared error.",
        "DATA|SUMMARY [FORMULA]",
        'houses.csv "price ~ size" --theta 50000,150',
    ),
    Command(
        "descend",
        "Gradient descent, and whether it converged.",
        "DATA|SUMMARY [FORMULA]",
        'houses.csv "price ~ size" --standardize --learning-rate 0.1 --steps 200',
    ),
    Command(
        "grid",
        "The lowest cost on a grid of parameters.",
        "DATA|SUMMARY [FORMULA]",
        'houses.csv "price ~ size" --range size=0:1000:1 --fix Intercept=0',
    ),
    Command(
        "lab", "A page on which to feel the cost and gradient descent.", "DATA [FORMULA]", "houses.csv --out lab.html"
    ),
    Command(
        "compare",
        "Which formula predicts unseen rows best.",
        "DATA FORMULA...",
        'houses.csv "price ~ size" "price ~ size + age"',
    ),
    Command(
        "curves",
        "Overfitting: the error on fitted and on unseen rows, as the rows, degree or penalty grows.",
        "DATA [FORMULA]",
        'houses.csv "price ~ poly(size, 9)" --over degree',
    ),
    Command(
        "table",
        "Models side by side, as text, markdown, latex, html, csv or xlsx.",
        "MODELS...",
        'houses.csv "price ~ size" "price ~ size + age" --to latex',
    ),
    Command("export", "A model as SQL or a spreadsheet formula, or its table.", "MODEL", "model.json --to sql"),
    Command(
        "summarize",
        "The one pass over the data, saved so that more rows can be added.",
        "DATA|SUMMARY [FORMULA]",
        'houses.csv "price ~ size" --save summary.json',
    ),
]
