"""The help is short and whole, and another tool's word gets ours."""

import pytest

import fitline
from fitline.cli.commands import COMMANDS
from fitline.cli.help import SHARED
from fitline.options import FOREIGN, OPTIONS, SECTIONS
from fitline.spec import options_of


def test_fit_s_help_goes_through_the_five_choices_in_few_lines(command):
    lines = command("fit", "--help").stdout.splitlines()
    titles = [line.split(" (")[0].rstrip(":") for line in lines if line.endswith(":")]
    assert titles[1:6] == ["Which rows", "Which terms", "What is minimised", "How sure", "What to ask of it"]
    assert len(lines) <= 75 and max(map(len, lines)) <= 80


def test_every_help_names_every_option_and_peek_s_explains_the_shared_ones(command):
    for each in COMMANDS:
        words = command(each.name, "--help").stdout.replace("/", " ").split()
        assert [option.flag for option in options_of(each.name).values() if option.flag not in words] == []
    text = " ".join(command("peek", "--help").stdout.split())
    assert all(option.help in text for title in SHARED for option in SECTIONS[title])


@pytest.mark.parametrize(
    ("word", "ours"),
    [
        ("robust", "--loss bisquare"),
        ("alpha", "--ridge"),
        ("absorb", "| firm"),
        ("vce", "--errors or --cluster"),
        ("group-by", "--by"),
        ("ahead", "It belongs to predict."),
    ],
)
def test_another_tool_s_option_gets_ours(command, word, ours):
    run = command("fit", fitline.sample(), f"--{word}")
    assert run.exit_code == 2 and ours in run.stderr


def test_no_foreign_word_is_one_of_our_own():
    assert not {word for words in FOREIGN for word in words.split()} & OPTIONS.keys()


@pytest.mark.parametrize(
    ("terms", "ours"),
    [
        ("factor(age)", "C(x)"),
        ("i.district", "C(x)"),
        ("np.log(size)", "Write log(x)."),
        ("ns(size, df=3)", "spline(x, 5)"),
        ("L.size", "lag(x)"),
        ("size##age", "a * b"),
        ("size + (1 | district)", "no random effects"),
        ("size | district^age", "industry:year"),
        ("i.nothing", "There is no column"),
    ],
)
def test_another_tool_s_formula_gets_ours(command, terms, ours):
    run = command("fit", fitline.sample(), f"price ~ {terms}")
    assert run.exit_code != 0 and ours in run.stderr


def test_the_analysis_of_variance_is_printed_once(command):
    words = ["fit", fitline.sample(), "price ~ size + district"]
    assert "as a whole" in command(*words).stdout
    assert "as a whole" not in command(*words, "--anova").stdout
