"""Absorbed effects, instruments and several clusters, beside R's fixest and pyfixest.

`python benchmarks/panels.py mixed hard` runs some parts. The parts `large` and `parquet` take minutes.
"""

import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyfixest
from panel_data import FEATURES, panel
from race import Peer, duration, race, report, verdict

import fitline

TERMS = "y ~ " + " + ".join(FEATURES)
ALL = "worker + firm + year"
OWN_R = Path(__file__).parents[1] / ".venv-bench" / "r" / "bin" / "Rscript"
R_LOOP = 'library(fixest); setFixest_nthreads(0); input <- file("stdin", "r"); while (length(line <- readLines(input, 1))) { cat(format(eval(parse(text = line)), digits = 15), "\\n"); flush(stdout()) }'  # noqa: E501


class Fixest:
    """One R process that holds the table, so that only the fit is timed."""

    def __init__(self):
        rscript = str(OWN_R) if OWN_R.exists() else shutil.which("Rscript")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = rscript and subprocess.Popen([rscript, "-e", R_LOOP], **pipes)
        if self.process and self.process.stdout and not self.ask("1", check=False):
            self.process = None
        if not self.process:
            report("R's fixest is missing, so only pyfixest is compared", "", "")

    def ask(self, code, check=True):
        print(code, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().split()
        assert answer or not check, code
        return np.array(answer, float) if check else answer

    def load(self, table):
        if self.process:
            self.ask("d <- list(); 0")
            with tempfile.NamedTemporaryFile() as file:
                for name, column in table.items():
                    if column.dtype.kind in "if":
                        column.to_numpy(np.int32 if column.dtype.kind == "i" else float).tofile(file.name)
                        kind = "integer" if column.dtype.kind == "i" else "double"
                        self.ask(f'd${name} <- readBin("{file.name}", "{kind}", {len(table)}); 0')
                    else:
                        Path(file.name).write_text("\n".join(column) + "\n")
                        self.ask(f'd${name} <- readLines("{file.name}"); 0')
            self.ask("d <- as.data.frame(d); invisible(gc()); 0")

    def peers(self, formula, cluster, target):
        errors = f"~{cluster.replace(',', '+')}" if cluster else '"iid"'
        code = f"coeftable(feols({formula}, d, vcov = {errors}, notes = FALSE))['x1', 1:2]"
        return {"fixest": Peer(lambda: self.ask(code), target)} if self.process else {}


def compare(work, table, fixest, formula, cluster=None, hard=False, rounds=3, targets=(2, 2)):
    def ours():
        term = fitline.fit(table, formula, cluster=cluster).term("x1")
        return term.estimate, term.stderr

    def by_pyfixest():
        options = {"demeaner": pyfixest.LsmrDemeaner()} if hard else {}
        vcov = {"CRV1": cluster.replace(",", "+")} if cluster else "iid"
        fit = pyfixest.feols(formula, table, vcov=vcov, lean=True, store_data=False, copy_data=False, **options)
        return fit.coef()["x1"], fit.se()["x1"]

    peers = fixest.peers(formula, cluster, targets[0]) | {"pyfixest": Peer(by_pyfixest, targets[1])}
    if not rounds:
        ours()  # only the slow peers go without a first run
    # The peers stop iterating sooner, and do not count connected sets.
    race(f"{work}, {len(table):,} rows", ours, peers, rounds, tolerance=1e-4)


def loaded(fixest, *arguments, **options):
    fixest.load(table := panel(*arguments, **options))
    return table


def mixed(fixest):
    table = loaded(fixest, 2_000_000, ids="sparse")
    for absorbed in ("worker", "worker + year", ALL):
        compare(f"{absorbed}, sparse ids", table, fixest, f"{TERMS} | {absorbed}", rounds=2)


def errors(fixest):
    table = loaded(fixest, 2_000_000, ids="sparse")
    compare(f"{ALL}, clustered by firm", table, fixest, f"{TERMS} | {ALL}", "firm", rounds=1)
    compare(f"{ALL}, an instrument", table, fixest, f"{TERMS} | {ALL} | price ~ z", rounds=1)
    table = loaded(fixest, 1_000_000)
    compare("two-way clusters, nothing absorbed", table, fixest, TERMS, "worker,year", rounds=1, targets=(None, 5))


def ids(fixest):
    compare(f"{ALL}, text ids", loaded(fixest, 2_000_000, ids="text"), fixest, f"{TERMS} | {ALL}", rounds=1)
    table = loaded(fixest, 100_000, ids="sparse")
    for absorbed in ("worker", ALL):
        compare(f"{absorbed}, sparse ids", table, fixest, f"{TERMS} | {absorbed}")


def hard(fixest):
    for moves in ("few movers", "ring", "near and far"):
        table = loaded(fixest, 500_000, moves, "sparse")
        compare(f"{ALL}, {moves}", table, fixest, f"{TERMS} | {ALL}", hard=True, rounds=0)


def large(fixest):
    for rows in (8_000_000, 20_000_000):
        compare(f"{ALL}, sparse ids", loaded(fixest, rows, ids="sparse"), fixest, f"{TERMS} | {ALL}", rounds=0)


def write_firms(path, rows, firms=1_000_000):
    random = np.random.default_rng(0)
    effects, writer = random.normal(size=firms), None
    for _ in range(rows // 1_000_000):
        firm, year = random.integers(0, firms, 1_000_000), random.integers(2000, 2020, 1_000_000)
        x1, x2, noise = random.standard_normal((3, 1_000_000), np.float32)
        y = (x1 - x2 + effects[firm] + year / 10 + noise).astype(np.float32)
        part = pa.table({"firm": firm, "year": year, "x1": x1, "x2": x2, "y": y})
        writer = writer or pq.ParquetWriter(path, part.schema, use_dictionary=["year"])
        writer.write_table(part)
    writer.close()


def peak_of(path, formula):
    """The seconds and the gigabytes of one whole command."""
    code = (
        "import sys, fitline; str(fitline.fit(*sys.argv[1:]));"
        "print([line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0])"
    )
    began = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code, path, formula], capture_output=True, text=True, check=True)
    return time.perf_counter() - began, int(done.stdout) / 2**20


def parquet(_):
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        for rows in (20_000_000, 100_000_000):
            write_firms(file.name, rows)
            for absorbed in ("firm", "firm + year"):
                seconds, peak = peak_of(file.name, f"y ~ x1 + x2 | {absorbed}")
                memory = f"{peak:.2f} GB {verdict(peak < 3, '3 GB')}"
                report(f"{absorbed}, {rows:,} rows of Parquet", duration(seconds), memory)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts, peer = {part.__name__: part for part in (mixed, errors, ids, hard, large, parquet)}, Fixest()
    for name in sys.argv[1:] or parts:
        parts[name](peer)
