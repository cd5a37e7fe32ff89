import inspect
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import fitline
from fitline.cli.commands import COMMANDS
from fitline.spec import options_of


@pytest.fixture
def houses(command):
    return fitline.sample("houses.csv")


def test_every_help_has_an_example_that_runs(command):
    for each in COMMANDS:
        assert f"Example: fitline {each.name}" in command(each.name, "--help").stdout
        run = command(each.name, *shlex.split(each.example))
        assert run.exit_code == 0, run.stderr


@pytest.mark.parametrize("each", COMMANDS, ids=lambda each: each.name)
def test_every_option_is_a_keyword_of_the_function(each):
    keywords = set(inspect.signature(getattr(fitline, each.name)).parameters)
    assert set(options_of(each.name)) - {"json"} <= keywords


def test_the_json_objects_have_their_fixed_names(command, houses):
    def keys(*words):
        return set(json.loads(command(*words, "--json").stdout, parse_constant=pytest.fail))

    searched = {"formula", "rows", "terms", "cost", "findings"}
    exact = searched | {"aliased", "r2", "adj_r2", "sigma", "df_resid", "f", "f_p", "loglik", "aic", "bic"}
    assert keys("fit", houses, "--folds", 3, "--save", "m.json") >= exact | {"cv_rmse", "cv_r2"}
    assert keys("show", "m.json") >= exact
    assert keys("descend", houses) >= searched | {"descent"}
    assert keys("grid", houses, "price ~ 0 + size", "--range", "size=0:9:1") >= searched
    assert keys("cost", houses) == {"cost"}
    assert keys("score", "m.json", houses) >= {"rows", "rmse", "mae", "r2"}
    assert keys("predict", "m.json", houses) >= {"predictions", "findings"}
    assert keys("compare", houses, "price ~ size", "price ~ age") >= {"models"}


def test_peek_shows_types_ranges_gaps_and_a_bad_cell(command):
    Path("mixed.csv").write_text("n;g;size\n1,5;a;1\n;b;2\n-3;;about 3\n4;a;4\n5;a;5\n")
    n, g, size = json.loads(command("peek", "mixed.csv", "--json").stdout)["columns"]
    assert (n["type"], n["gaps"], n["low"], n["high"]) == ("number", 1, -3, 5)
    assert (g["type"], g["gaps"], g["labels"]) == ("label", 1, ["a", "b"])
    assert 'line 4, column size: "about 3"' in size["note"]
    assert "5 rows, 3 columns" in command("peek", "mixed.csv").stdout


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("fit nowhere.csv", 1, "nowhere.csv"),
        ("fit empty.csv", 1, "empty.csv"),
        ("fit houses.csv 'price ~ sise'", 1, "Did you mean size"),
        ("fit houses.csv 'price ~ +'", 2, "a column should come"),
        ("fit houses.csv price ~ size", 2, "in quotes"),
        ("fit price~size houses.csv", 2, "data comes first"),
        ("fit houses.csv --threads 0", 2, "--threads"),
        ("fit houses.csv --plot a.gif", 2, ".png, .svg, .pdf"),
        ("fit houses.csv --save ./houses.csv", 2, "overwrite the input"),
        ("fit houses.csv --save a --report a", 2, "both name"),
        ("fit houses.csv --save no/m.json", 1, "does not exist"),
        ("fit houses.csv --ridge 1 --errors hc1", 2, "no standard errors"),
        ("fit houses.csv --l1-ratio 0.5", 2, "needs --lasso"),
        ("cost houses.csv --theta 1,a", 2, "takes numbers"),
        ("predict houses.csv --at 1", 1, "not a model"),
        ("sample --out empty.csv", 1, "already there"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(command, houses, words, status, message):
    Path("empty.csv").touch()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = command(*shlex.split(words))
    assert (run.exit_code, run.stdout) == (status, "")
    assert message in run.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_when_one_output_fails_the_others_keep_their_old_contents(command, houses):
    Path("model.json").write_text("old")
    assert command("fit", houses, "--save", "model.json", "--report", "/dev/full").exit_code == 1
    assert Path("model.json").read_text() == "old"
    assert len(list(Path().iterdir())) == 2


def test_names_stay_text_in_the_terminal_and_in_a_notebook(command):
    Path("odd.csv").write_text("[bold]<script>$a$,\x1b[31mred,y\n1,2,3\n2,1,5\n3,5,4\n4,4,9\n")
    printed = command("fit", "odd.csv").stdout
    assert "[bold]<script>$a$" in printed and "\x1b" not in printed
    page = fitline.fit("odd.csv")._repr_html_()
    assert "<table>" in page and "<script>" not in page and "$a$" not in page


@pytest.mark.parametrize(
    ("script", "unloaded"),
    [
        ("import fitline", "numpy pyarrow numba matplotlib"),
        (
            "from fitline.cli import application; application()(['fit', '--help'], standalone_mode=False)",
            "numpy pyarrow numba matplotlib",
        ),
        ("import fitline; print(fitline.fit(fitline.sample()))", "llvmlite matplotlib pandas scipy.stats sklearn"),
        ("import fitline, numpy; fitline.fit(numpy.random.rand(500, 14))", "llvmlite pyarrow scipy"),
    ],
)
def test_nothing_heavy_loads_until_it_is_used(script, unloaded):
    check = f"{script}; import sys; sys.exit(' '.join(sys.modules.keys() & {unloaded.split()}) or None)"
    run = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
