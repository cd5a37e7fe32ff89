import numpy as np
import pytest
from scipy.stats import studentized_range

import fitline
from fitline.inference.distributions import t_tail
from fitline.inference.tukey import tukey_multiplier, tukey_tail

pytestmark = pytest.mark.filterwarnings("ignore::fitline.errors.FitlineWarning")


def squares(table, right):
    """The residual sum of squares and the rank, by NumPy, with a dummy for every cell."""
    columns = [np.ones((len(table), 1))]
    for term in right:
        cells = table[[name for name in term if table[name].dtype.kind != "f"]].astype(str).agg("/".join, axis=1)
        dummies = cells.to_numpy()[:, None] == np.array(cells.unique())
        columns.append(
            dummies * table[[n for n in term if table[n].dtype.kind == "f"]].prod(axis=1).to_numpy()[:, None]
        )
    matrix = np.hstack(columns)
    coef, _, rank, _ = np.linalg.lstsq(matrix, table.y, rcond=1e-10)
    return np.array([np.sum((table.y - matrix @ coef) ** 2), -rank])


@pytest.mark.parametrize("seed", range(6))
def test_with_empty_cells_and_nested_labels_each_test_compares_two_fits(table, seed):
    few = table.sample(26, random_state=seed).assign(k=lambda rows: (rows.firm % 4).astype(str) + "k")
    few["m"] = few.k.isin(["0k", "1k"]).map({True: "low", False: "high"})
    terms = ["m", "g", "k", "a", "gk", "ag"]
    model = fitline.fit(few, "y ~ m + g + k + a + g:k + a:g")
    for place, (term, first, second) in enumerate(zip(terms, model.anova(1), model.anova(2), strict=True)):
        for row, others in [
            (first, terms[:place]),
            (second, [other for other in terms if not set(term) <= set(other)]),
        ]:
            gain, df = squares(few, others) - squares(few, [*others, term])
            assert row.df == df
            assert row.sum_sq == (pytest.approx(gain, rel=1e-7) if df else None)
    assert model.anova()[0].note == "the other terms already explain it"


def test_type_3_does_not_depend_on_the_baseline_and_needs_every_cell(table):
    usual, other = (fitline.fit(table, f"y ~ {g} * h * a").anova(3) for g in ("g", "C(g, ref='west')"))
    assert [row.f for row in usual] == pytest.approx([row.f for row in other])
    gappy = fitline.fit(table[(table.g != "west") | (table.h != "yes")], "y ~ g * h").anova(3)
    assert [row.note for row in gappy] == ["no row has g west with h yes"] * 2 + [None]
    assert [row.f is None for row in gappy] == [True, True, False]


def test_a_column_that_is_both_a_number_and_labels_gives_the_test_of_lack_of_fit(table):
    line, rest = fitline.fit(table, "y ~ year + C(year)").anova(1)
    assert (line.name, line.df, rest.name, rest.df) == ("year", 1, "C(year)", 3)
    assert rest.f == pytest.approx(fitline.compare(table, "y ~ year", "y ~ C(year)").nested[0].f)


def test_the_table_as_a_whole_is_the_type_2_test(table):
    model = fitline.fit(table, "y ~ g * h")
    assert [(group["name"], group["f"]) for group in model.groups] == [(row.name, row.f) for row in model.anova(2)]


@pytest.mark.parametrize(("means", "df"), [(3, 1), (3, 4), (6, 54), (40, 12), (200, 3), (200, 5000)])
def test_tukeys_tail_is_scipys(means, df):
    t = np.array([0.5, 2.5, 4.5])
    assert tukey_tail(t, means, df) == pytest.approx(studentized_range.sf(t * 2**0.5, means, df), rel=1e-7)
    assert studentized_range.sf(tukey_multiplier(0.95, means, df) * 2**0.5, means, df) == pytest.approx(0.05, rel=1e-7)


@pytest.mark.parametrize("df", [1, 7, 300, 1e8])
def test_far_into_the_tail_two_means_give_students_t(df):
    t = np.array([0, 1, 9, 30])
    assert tukey_tail(t, 2, df) == pytest.approx(t_tail(t, df), rel=1e-9)


def test_pairs_tell_of_an_interaction_that_they_average_over(table):
    model = fitline.fit(table, "y ~ g * h + a:b")
    assert model.pairs("g").interactions == [model.anova()[2]] and "through g:h (p" in " ".join(
        repr(model.pairs("g")).split()
    )
    assert "depend" not in repr(fitline.fit(table, "y ~ g + a * h").pairs("g"))


def test_with_absorbed_effects_the_means_are_those_at_the_average_effect(table):
    model = fitline.fit(table, "y ~ g + a | firm")
    wanted = [model.predict(table.assign(g=label)).mean() for label in ("east", "north", "west")]
    assert [mean.estimate for mean in model.pairs("g").means] == pytest.approx(wanted)


def test_with_no_rows_the_differences_are_still_given(table, tmp_path):
    fitline.summarize(table, "y ~ g + log(a)", save=tmp_path / "sums.json")
    pairs, whole = fitline.fit(tmp_path / "sums.json").pairs("g"), fitline.fit(table, "y ~ g + log(a)").pairs("g")
    assert [pair.p for pair in pairs] == pytest.approx([pair.p for pair in whole])
    assert all(mean.estimate is None and "Fit it from the data again" in mean.note for mean in pairs.means)


@pytest.mark.parametrize(
    ("column", "message"), [("a", r"fitted as a number.\nMake it a term as C\(a\)"), ("firm", "absorbed"), ("gg", "g")]
)
def test_pairs_need_a_term_of_labels(table, column, message):
    with pytest.raises(fitline.FitlineError, match=message):
        fitline.fit(table, "y ~ g + a | firm").pairs(column)
