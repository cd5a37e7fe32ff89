"""Every `sh` and `python` block in the docs runs, in order, in a folder that holds the samples."""

import os
import re
import subprocess
import sys
import sysconfig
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
