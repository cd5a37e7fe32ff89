"""Every `sh` and `python` block in the docs runs, in order, in a folder that holds the samples."""

import os
import re
import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path

import pytest

import fitline
from fitline.cli.commands import COMMANDS
from fitline.options import OPTIONS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)]*\)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)):
        assert (page.parent / link).exists(), link
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    fitline.sample("houses.csv")
    fitline.sample("sales.csv")
    names = {"__name__": "example"}
    for language, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", text):
        if language == "python":
            exec(code, names)
        else:
            run = subprocess.run(["sh", "-ec", code], capture_output=True, text=True, stdin=subprocess.DEVNULL)
            assert run.returncode == 0, f"{code}\n{run.stderr}"


def test_the_readme_shows_what_the_command_really_prints(tmp_path):
    fitline.sample(tmp_path / "houses.csv")
    words = [sys.executable, "-m", "fitline", "fit", "houses.csv", "price ~ size + age"]
    printed = subprocess.run(words, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True).stdout
    assert printed in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_reference_has_every_command_and_option():
    text = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    flags = [option.flag for option in OPTIONS.values()]
    assert [name for name in flags + [f"fitline {each.name}" for each in COMMANDS] if name not in text] == []


def keys_in(value):
    """At any depth, but not those of a mapping whose keys are the data's own names."""
    if isinstance(value, list):
        return {key for each in value for key in keys_in(each)}
    if not isinstance(value, dict):
        return set()
    named_by_data = {"gaps", "least_squares", "absorbed", "dates", "exact", "ranges", "group", "unit", "clusters_by"}
    inner = (each for key, each in value.items() if key not in {*named_by_data, "head", "reading"})
    return {*value, *keys_in(list(inner))}


def test_the_reference_has_every_json_key_and_attribute():
    houses, sales, formula = fitline.sample(), fitline.sample("sales"), "price ~ size + age + district"
    fit = partial(fitline.fit, houses, formula)
    models = [
        fit(where="age > 3", folds=2, holdout=0.2, test="size = 0", anova=True, effects=True, pairs="district"),
        *(fit(lasso="cv"), fit(loss="huber"), fit(loss="bisquare"), fit(quantile=0.5), fit(cluster="age,bedrooms")),
        fitline.fit(houses, "price ~ 1 | district | size ~ bedrooms + age"),
        fitline.descend(houses, formula),
        fitline.grid(houses, "price ~ 0 + size", ranges={"size": (0, 400, 1)}),
        in_time := fitline.fit(sales, "sales ~ week", time="week", unit="store", errors="hac"),
    ]
    others = [
        *(fit(quantile=[0.2, 0.8]), fitline.fit(sales, "sales ~ price", by="region"), models[0].score(houses)),
        *(fitline.compare(houses, "price ~ size", formula), fitline.curves(houses, formula), fitline.peek(houses)),
        *(fitline.summarize(houses, formula), fitline.predict(in_time, ahead=1)),
    ]
    names = keys_in([result.to_dict() for result in models + others]).union(*map(dir, models))
    text = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert sorted(name for name in names if not re.search(rf"`{name}[`(]", text)) == []
