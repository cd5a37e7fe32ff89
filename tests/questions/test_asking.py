import json

import pytest

import fitline
import fitline.plots

ALL = ["--test", "a = 0", "--anova", "--effects", "--pairs", "g"]
KEYS = ["tests", "anova", "effects", "means", "pairs"]


def test_fit_and_show_give_the_same_answers_and_the_methods_do_too(command, table):
    table.to_csv("data.csv", index=False)
    fitted = json.loads(command("fit", "data.csv", "y ~ a + log(b + 9) * g", *ALL, "--save", "m.json", "--json").stdout)
    shown, model = json.loads(command("show", "m.json", *ALL, "--json").stdout), fitline.load("m.json")
    answers = [model.test("a = 0"), model.anova(), model.effects(), model.pairs("g").means, model.pairs("g")]
    for key, answer in zip(KEYS, answers, strict=True):
        assert shown[key] == answer.to_dict()[key]
        assert [row["low" if key == "means" else "p"] for row in shown[key]] == pytest.approx(
            [row["low" if key == "means" else "p"] for row in fitted[key]], rel=1e-9
        )
        assert list(answer.to_pandas()) == answer.to_polars().columns == list(shown[key][0])
        assert len(answer.to_pandas()) == len(fitted[key]) > 0
    assert not set(KEYS) & set(json.loads(command("show", "m.json", "--json").stdout))


def test_the_picture_has_a_panel_for_each_table(command, table, tmp_path):
    model = fitline.fit(table, "y ~ a + g", save="m.json")
    assert command("show", "m.json", *ALL, "--plot", "answers.svg").exit_code == 0
    drawn = (tmp_path / "answers.svg").read_text()
    assert all(title in drawn for title in ["Test", "variance of y", "Average effects", "means by g", "Tukey"])
    (axes,) = fitline.plots.answer(model.effects()).axes
    points = sorted(x for line in axes.lines[1:] for x in line.get_xdata())
    assert points == pytest.approx(sorted(model.coef[1:] * [table.a.std(ddof=0), 1, 1]))


def test_each_group_is_asked_as_if_it_were_fitted_alone(command, table):
    table.to_csv("data.csv", index=False)
    fitted = command("fit", "data.csv", "y ~ a + log(a) + g", "--by", "h", *ALL, "--save", "m.json", "--json")
    for run in (fitted, command("show", "m.json", *ALL, "--json")):
        for group in json.loads(run.stdout)["fits"]:
            rows = table[table.h == group["group"]]
            alone = fitline.fit(rows, "y ~ a + log(a) + g", test="a = 0", anova=True, effects=True, pairs="g").to_dict()
            for key in ("tests", "anova", "effects", "pairs"):
                assert [row["p"] for row in group[key]] == pytest.approx([row["p"] for row in alone[key]])


def test_groups_that_were_solved_together_keep_their_effects_when_saved(table, tmp_path):
    fits = fitline.fit(table, "y ~ log(a)", by="h", save=tmp_path / "m.json")
    wanted = fitline.fit(table[table.h == "no"], "y ~ log(a)").effects()[0].estimate
    assert [each["no"].effects()[0].estimate for each in (fits, fitline.load(tmp_path / "m.json"))] == [
        pytest.approx(wanted)
    ] * 2


def test_a_group_that_lacks_a_term_does_not_stop_the_rest(table):
    gappy = table[(table.g != "west") | (table.h != "yes")]
    fits = fitline.fit(gappy, "y ~ a + g", by="h", test="g[T.west] = 0")
    assert fits["no"].tests[0]["p"] == pytest.approx(fits["no"].term("g[T.west]").p)
    assert 'No answer for h yes: there is no term "g[T.west]".' in repr(fits)
    with pytest.raises(fitline.FitlineError, match='no term "c"'):
        fitline.fit(gappy, "y ~ a + g", by="h", test="c = 0")
