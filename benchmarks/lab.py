"""The lab page at 100 rows and at ten million: its size, how soon it answers, and how fast a drag redraws."""

from __future__ import annotations

import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from race import report, verdict

import fitline

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browser import chromium, visit

# From an event to the end of its frame: the script, the layout and the painting. Reading a pixel back makes the
# browser finish each canvas, which it would otherwise leave to another thread.
TIME_A_DRAG = """async ({ x, y, height }) => {
  const view = document.getElementById("data-view");
  const probe = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const times = [];
  for (let move = 0; move < 60; move += 1) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    view.dispatchEvent(new PointerEvent("pointermove", { pointerId: 1, clientX: x, clientY: y + height * move / 90 }));
    for (const canvas of document.querySelectorAll("canvas")) probe.drawImage(canvas, 0, 0);
    probe.getImageData(0, 0, 1, 1);
    await new Promise((resolve) => setTimeout(resolve));
    times.push([performance.now() - start, document.getElementById("cost").textContent]);
  }
  return times;
}"""

# From the start of navigation to the first frame after the page has loaded and drawn itself.
TIME_TO_USABLE = """async () => {
  await new Promise(requestAnimationFrame);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now();
}"""


def measure(browser: Any, rows: int, folder: Path) -> None:
    random = np.random.default_rng(0)
    x = random.normal(20, 6, rows)
    path = folder / "lab.html"
    fitline.lab({"x": x, "y": 3 + 2 * x + random.normal(0, 9, rows)}, "y ~ x").save(path)
    with visit(browser, path) as seen:
        usable = seen.page.evaluate(TIME_TO_USABLE)
        box = seen.page.locator("#data-view").bounding_box()
        grip = {"x": box["x"] + 0.9 * box["width"], "y": box["y"] + 0.1 * box["height"], "height": box["height"]}
        seen.page.mouse.move(grip["x"], grip["y"])
        seen.page.mouse.down()
        times, costs = zip(*seen.page.evaluate(TIME_A_DRAG, grip), strict=True)
    assert len(set(costs)) > len(costs) / 2, "the drag did not move the line"
    drag, size = statistics.median(times), path.stat().st_size / 1e6
    for what, value, unit, target in (
        (f"a drag redraws (slowest {max(times):.0f} ms)", drag, "ms", 33),
        ("usable after", usable / 1000, "s", 2),
        ("the file", size, "MB", 6),
    ):
        report(f"lab, {rows:,} rows: {what}", f"{value:.3g} {unit} {verdict(value < target, target)}", "")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for rows in (100, 10_000_000):
            measure(browser, rows, Path(folder))


if __name__ == "__main__":
    main()
