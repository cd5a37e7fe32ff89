"""Timing fitline beside its peers: the same work, the same answers, interleaved rounds in one run."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

SETTLE_SECONDS = 0.12  # BLAS's and OpenMP's threads spin for a while after a call, and would slow whoever came next
SHORTEST_ROUND = 0.05


class Peer(NamedTuple):
    run: Callable[[], Any]
    target: float | None = None  # how many times faster fitline should be; under 1 allows it to be slower
    agrees: bool = True  # False for a yardstick that does other work, such as only parsing the file


def race(
    work: str, ours: Callable[[], Any], peers: Mapping[str, Peer], rounds: int = 5, tolerance: float = 1e-6
) -> None:
    """Print one row of medians. Each function returns its answer as numbers, and the answers must agree.

    With no `rounds`, for work of many seconds, the first run is the one that is timed.
    """
    runs = {"fitline": ours, **{name: peer.run for name, peer in peers.items()}}
    answers, repeats, first = {}, {}, {}
    for name, run in runs.items():
        began = time.perf_counter()
        answers[name] = run()  # which also warms caches
        first[name] = time.perf_counter() - began
    expected = np.ravel(answers["fitline"])
    for name, peer in peers.items():
        if peer.agrees:
            gap = np.abs(np.ravel(answers[name]) - expected).max() / np.abs(expected).max()
            assert gap <= tolerance, f"{work}: {name} differs from fitline by {gap:.1e}"
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            time.sleep(SETTLE_SECONDS)
            count, began = repeats.get(name, 1), time.perf_counter()
            for _ in range(count):
                run()
            times[name].append((time.perf_counter() - began) / count)
            repeats[name] = max(1, int(SHORTEST_ROUND / times[name][-1]))
    median = {name: statistics.median(seconds or [first[name]]) for name, seconds in times.items()}
    ratios = []
    for name, peer in peers.items():
        ratio = median[name] / median["fitline"]
        judged = "" if peer.target is None else " " + verdict(ratio >= peer.target, f"{peer.target:.3g}")
        ratios.append(f"{ratio:.{2 if ratio < 3 else 1}f}x {name}{judged}")
    report(work, duration(median["fitline"]), "; ".join(ratios))


def verdict(met: bool, target: object) -> str:
    return f"(target {target}{'' if met else ', MISSED'})"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def report(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def linear_data(rows: int, columns: int, order: str = "C", seed: int = 0) -> tuple[Any, Any]:
    """Features with offsets and unequal spreads, and a noisy target."""
    random = np.random.default_rng(seed)
    features = random.standard_normal((rows, columns) if order == "C" else (columns, rows))
    features = features if order == "C" else features.T
    features *= random.uniform(0.5, 3, columns)
    features += random.uniform(-5, 5, columns)
    return features, 3 + features @ random.uniform(-2, 2, columns) + random.normal(0, 2, rows)
