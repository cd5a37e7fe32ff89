"""Summaries add, and the kernel fills them as plain arithmetic would."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from rational import B, assert_exact, exact_fit

import fitline


@given(st.integers(0, 10**6), st.lists(st.integers(0, 60), max_size=6), st.sampled_from([0, 1e4, 1.7e9]))
def test_any_split_in_any_order_gives_the_fit_of_all_the_rows(seed, cuts, offset):
    random = np.random.default_rng(seed)
    x, y = np.sort(random.normal(size=60)) * 100 + offset, random.normal(size=60)
    group = np.sort(np.append(random.choice(list("abc"), 54), list("aabbcc")))[::-1]
    parts = np.split(np.arange(60), sorted(cuts))
    summaries = [fitline.summarize({"x": x[i], "g": group[i], "y": y[i]}, "y ~ x + C(g)") for i in parts]
    model = fitline.fit(sum(summaries[i] for i in random.permutation(len(parts))))
    assert_exact(model, exact_fit([x, 1 * (group == "b"), 1 * (group == "c")], y), 1e-13)
    assert model.profile.ranges["x"] == (x.min(), x.max())


def test_two_easy_summaries_merge_into_a_hard_one():
    random = np.random.default_rng(1)
    x = random.normal(size=(24_000, 2)) + np.repeat([[0], [1e8]], 12_000, axis=0)
    y = x @ [1, -1] + random.normal(size=len(x))
    merged = fitline.summarize(x[:12_000], y[:12_000]) + fitline.summarize(x[12_000:], y[12_000:])
    assert_exact(fitline.fit(merged), exact_fit(x.T, y))


def test_summaries_of_different_formulas_refuse_to_merge():
    with pytest.raises(fitline.FitlineError, match="cannot be merged"):
        fitline.summarize(B, "y ~ x") + fitline.summarize(B, "y ~ 0 + x")
    with pytest.raises(fitline.FitlineError, match="they differ in x"):
        fitline.summarize(B) + fitline.summarize(B | {"x": list("ababa")})


def test_cost_and_gradient_are_the_textbooks():
    summary, x, y = fitline.summarize(B), np.array(B["x"]), np.array(B["y"])
    errors = 1 + 2 * x - y
    assert summary.cost([1, 2]) == approx(np.mean(errors**2) / 2, rel=1e-15)
    assert summary.gradient([1, 2]) == approx([errors.mean(), (errors * x).mean()], rel=1e-15)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(np.repeat(x, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "float32": lambda x: x.astype(np.float32),
    "int64": lambda x: x.astype(np.int64),
    "int32": lambda x: x.astype(np.int32),
    "int16": lambda x: np.asfortranarray(x, np.int16),
    "big-endian": lambda x: x.astype(">f8"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("rows", "columns"), [(777, 1), (1024, 2), (1300, 3), (900, 13), (1031, 37), (2700, 331)])
def test_every_layout_and_width_is_summed_exactly(every_path, layout, rows, columns):
    random = np.random.default_rng(rows)
    table = random.integers(-50, 200, (rows, columns + 1)).astype(float)
    summary = fitline.fit(LAYOUTS[layout](table[:, :-1]), table[:, -1]).first_pass
    whole = np.column_stack([np.ones(rows), table])  # sums of small whole numbers are exact in any order
    assert np.array_equal(summary.gram.uncentred.hi, whole.T @ whole)
    assert list(summary.ranges.values()) == list(zip(table.min(axis=0), table.max(axis=0), strict=True))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("columns", [2, 11, 330])
def test_rows_with_gaps_or_no_weight_leave_no_trace(every_path, columns, order):
    random = np.random.default_rng(columns)
    table = random.integers(-50, 200, (3000, columns + 1)).astype(float, order=order)
    weights = random.choice([0, 1, 4, 9, np.nan], len(table), p=[0.05, 0.3, 0.3, 0.3, 0.05])
    gaps = random.random(len(table)) < 0.05
    kept = ~gaps & (weights > 0)
    table[~kept] = 999
    table[gaps, random.integers(0, columns + 1, gaps.sum())] = np.nan
    summary = fitline.fit(table, weights=weights).first_pass
    whole = np.column_stack([np.ones(kept.sum()), table[kept]])
    assert np.array_equal(summary.gram.uncentred.hi, whole.T @ (whole * weights[kept, None]))
    assert (summary.rows, summary.dropped) == (kept.sum(), (~kept).sum())
    assert summary.gaps.get("x1", 0) == np.isnan(table[:, 0]).sum()
    assert list(summary.ranges.values()) == list(zip(whole.min(axis=0), whole.max(axis=0), strict=True))[1:]


def test_an_infinity_is_an_error_that_names_its_place(every_path):
    x = np.arange(3000.0).reshape(-1, 2)
    x[1234, 1] = -np.inf
    with pytest.raises(fitline.FitlineError, match="row 1235, column x2: -inf"):
        fitline.fit(x, np.arange(1500))


def test_the_thread_count_never_changes_a_bit():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(400_000, 7)), random.normal(size=400_000)
    first, *others = (fitline.fit(x, y, threads=threads, folds=3, errors="hc3") for threads in (1, 2, 5))
    assert all(other.to_dict() == first.to_dict() for other in others)


def test_the_sample_is_of_fixed_size_uniform_and_holds_the_extremes():
    x = np.arange(1_500_000.0)
    y = np.random.default_rng(0).normal(size=len(x))
    sample = fitline.fit(x, y).first_pass.sample
    drawn, lines = sample.batch.numbers, sample.batch.lines()
    assert 9_000 <= sample.batch.rows <= 10_010
    assert np.array_equal(drawn["x1"], lines - 1) and np.array_equal(drawn["y"], y[lines - 1])
    assert {0, len(x) - 1, y.argmin(), y.argmax()} <= set(lines - 1)
    assert np.histogram(drawn["x1"][sample.random], 10)[0] == approx(np.full(10, sample.batch.rows / 10), rel=0.15)


def test_a_large_array_is_not_copied():
    x, y = np.random.default_rng(0).random((1_000_000, 20)), np.random.default_rng(1).random(1_000_000)
    fitline.fit(x[:200_000], y[:200_000])  # loads the kernel
    tracemalloc.start()
    fitline.fit(x, y, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 5


@pytest.mark.parametrize(("name", "features"), [("generic", ""), ("haswell", "+avx,+avx2,+fma")])
def test_the_kernel_is_right_on_processors_with_narrower_vectors(tmp_path, name, features):
    from llvmlite.binding import get_host_cpu_features

    if not all(get_host_cpu_features().get(feature[1:]) for feature in filter(None, features.split(","))):
        name, features = "generic", ""
    script = """
import numpy as np, fitline
table = np.random.default_rng(0).integers(0, 99, (200_001, 14)).astype(float)
whole = np.column_stack([np.ones(len(table)), table])
for order in "CF":
    assert np.array_equal(fitline.fit(np.array(table, order=order)).first_pass.gram.uncentred.hi, whole.T @ whole)
"""
    settings = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features, "XDG_CACHE_HOME": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", script], env=os.environ | settings, capture_output=True, text=True)
    assert (run.returncode, "compiling" in run.stderr) == (0, True), run.stderr


def test_the_report_names_the_dropped_rows_across_partitions(tmp_path):
    x, y = np.random.default_rng(0).random((2, 900_000))
    x[[4, 899_998]] = np.nan
    fitline.fit(x, y, report=tmp_path / "report.html")
    assert "At row 5, row 899999" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("gaps", [0, 0.01, 0.5])
def test_the_kernel_copies_the_same_sample_that_is_drawn_without_it(monkeypatch, gaps):
    random = np.random.default_rng(0)
    table, weights = random.normal(size=(100_000, 5)), random.uniform(1, 2, 100_000)
    table[random.random(len(table)) < gaps, 1] = np.nan
    swept = fitline.fit(table, weights=weights, folds=3).first_pass
    monkeypatch.setattr("fitline.summary.kernel.machine_code", lambda: None)
    plain = fitline.fit(table, weights=weights).first_pass
    assert swept.noise < plain.noise
    for summary in (swept, plain):
        drawn, lines = summary.sample.batch.numbers, summary.sample.batch.lines()
        assert np.array_equal(list(drawn.values()), np.column_stack([table, weights])[lines - 1].T)
        assert np.array_equal(lines, np.sort(plain.sample.batch.lines()))
