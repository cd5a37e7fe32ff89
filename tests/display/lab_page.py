"""Reading and driving the lab page."""

import json
import shlex
import subprocess
import sysconfig
from pathlib import Path

import numpy as np

X = np.array([1.0, 2, 3, 4, 5])
Y = np.array([2.0, 4, 5, 4, 5])


def line(page):
    return page.evaluate("['intercept', 'slope'].map((name) => Number(equation.dataset[name]))")


def number(text):
    return float(text.replace(",", "").replace("−", "-"))


def shown_cost(page):
    return number(page.inner_text("#cost"))


def true_cost(page, x=X, y=Y):
    intercept, slope = line(page)
    return np.mean((intercept + slope * x - y) ** 2) / 2


def run_steps(page, count, rate=None):
    if rate:
        page.fill("#rate", str(rate))
    page.fill("#count", str(count))
    page.click("#run")


def spot(page, view, across, down):
    box = page.locator(view).bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, view, start, end):
    page.mouse.move(*spot(page, view, *start))
    page.mouse.down()
    page.mouse.move(*spot(page, view, *end), steps=2)
    page.mouse.up()


def pictures(page):
    return page.evaluate(
        "[...document.querySelectorAll('#descent .plot > canvas')].map((canvas) => canvas.toDataURL())"
    )


def run_command(page):
    program, *arguments = shlex.split(page.text_content("#command"))
    command = [Path(sysconfig.get_path("scripts")) / program, *arguments, "--json"]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def estimates(result):
    return [term["estimate"] for term in result["terms"]]


def done(page, guide="#guide"):
    return page.locator(f"{guide} li").evaluate_all("(items) => items.map((item) => item.classList.contains('done'))")
