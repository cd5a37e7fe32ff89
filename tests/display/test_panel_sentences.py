"""What is said of fits that mix features: absorbed interactions, groups, and quantiles of counts."""

import numpy as np
import pandas as pd
import pytest

import fitline
from fitline.display.report.sentences import amount, sentences_of
from fitline.questions.headlines import Headlines


@pytest.fixture(scope="module")
def trial():
    random, firm, year = np.random.default_rng(0), np.repeat(np.arange(40), 6), np.tile(np.arange(6), 40)
    table = pd.DataFrame({"firm": firm, "year": year, "treated": firm % 2, "after": 1 * (year > 2)})
    table["arm"], table["x"] = np.where(table.treated, "new", "control"), random.normal(size=240)
    return table.assign(y=3 * table.treated * table.after + firm / 9 + year + random.normal(size=240))


@pytest.mark.parametrize("absorbed", ["firm", "year", "firm + year"])
@pytest.mark.parametrize("group", ["treated", "arm"])
def test_the_difference_in_differences_is_told_though_its_parts_are_absorbed(trial, group, absorbed):
    means = trial.groupby(["treated", "after"]).y.mean()
    wanted = means[1, 1] - means[1, 0] - means[0, 1] + means[0, 0]
    model = fitline.fit(trial, f"y ~ {group} * after | {absorbed}")
    text = " ".join(sentence.text for sentence in sentences_of(model, Headlines(model, model.averages)))
    assert f"The difference in differences is {amount(wanted)}." in text and "nan" not in text
    assert ("the data tells only" in text) == (absorbed == "firm + year")


def test_groups_with_absorbed_effects_have_the_usual_r2(trial):
    assert "about 0" not in str(fitline.fit(trial, "y ~ x | firm", by="arm"))


def test_a_quantile_of_counts_claims_no_more_than_is_so():
    counts = {"y": np.repeat([0, 1, 2], [80, 15, 5])}
    assert "At most 50% of the rows lie below this fit, and at most 50% above." in str(
        fitline.fit(counts, "y ~ 1", quantile=0.5)
    )
    high = fitline.fit(counts, "y ~ 1", quantile=0.9)
    assert "at most 10% above" in str(high) and high.coef == pytest.approx([1])
    assert "Over half of the rows have the same error" in high.findings[0].message


def test_an_interaction_keeps_its_absorbed_parts(trial):
    for formula in ("y ~ arm * after | firm + year", "y ~ treated * after | firm + year"):
        (finding,) = (each for each in fitline.fit(trial, formula).findings if each.code == "aliased")
        assert finding.command is None


def test_an_interaction_alone_claims_nothing_of_its_absorbed_parts(trial):
    model = fitline.fit(trial, "y ~ treated:after | firm + year")
    *parts, both = sentences_of(model, Headlines(model, model.averages))
    assert "the data tells only" in both.text and "the same" not in both.text
    assert len(parts) == 2 and all("through the interaction alone" in part.doubts[-1] for part in parts)
