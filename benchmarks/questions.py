"""Average effects beside marginaleffects, and the questions that read no row beside statsmodels.

Give the number of rows to change it: `python benchmarks/questions.py 100000`.
"""

import sys
from pathlib import Path

# marginaleffects 0.6 does not run on Polars 2, so the Makefile installs an earlier one beside it.
sys.path.insert(0, str(Path(sys.prefix) / "polars-1"))

import marginaleffects
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from race import Peer, race
from statsmodels.stats.anova import anova_lm

import fitline


def table_of(rows):
    random = np.random.default_rng(0)
    a, b, region = random.uniform(1, 9, rows), random.normal(3, 1, rows), random.integers(0, 4, rows)
    y = 2 * a - 0.1 * a**2 + b * (1 + region / 4) + 3 * np.log(a) + random.normal(0, 2, rows)
    return pd.DataFrame({"a": a, "b": b, "region": pd.Categorical.from_codes(region, list("ENSW")), "y": y})


def race_effects(frame, ours, theirs, tolerance):
    """Both sides fit, and then give each effect with its standard error."""

    def by_fitline():
        effects = fitline.fit(frame, ours).effects()
        return sorted((effect.estimate, effect.stderr) for effect in effects)

    def by_peer(rows=frame):
        return sorted(marginaleffects.avg_slopes(smf.ols(theirs, rows).fit()).select("estimate", "std_error").rows())

    by_peer(frame.head(1000))  # which loads what it needs
    peers = {"statsmodels and marginaleffects": Peer(by_peer, 20)}
    race(f"`{ours}` with its effects, {len(frame):,} rows", by_fitline, peers, 1, tolerance)


def race_answers(frame):
    """Of models that are already fitted."""
    model, peer = fitline.fit(frame, "y ~ a + b * region"), smf.ols("y ~ a + b * region", frame).fit()
    anova = Peer(lambda: sorted(anova_lm(peer, typ=2)["F"].dropna()))
    race("type 2 ANOVA", lambda: sorted(row.f for row in model.anova()), {"statsmodels": anova}, 3)
    test = Peer(lambda: peer.f_test("a = b, a = 2").fvalue)
    race("a test of two restrictions", lambda: model.test("a = b, a = 2").f, {"statsmodels": test}, 3)


def main(rows=1_000_000):
    frame = table_of(int(rows))
    race_effects(frame, "y ~ a + a^2 + b * region", "y ~ a + I(a**2) + b * region", 1e-4)
    # The mean of 1 / a is not among the sums, so fitline takes it from the sample.
    race_effects(frame, "y ~ log(a) + b", "y ~ np.log(a) + b", 2e-2)
    race_answers(frame)


if __name__ == "__main__":
    main(*sys.argv[1:])
