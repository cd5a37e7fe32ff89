import fitline
from fitline import plots


def test_the_picture_of_a_two_way_experiment_draws_each_factor_against_the_other():
    model = fitline.fit(fitline.sample("trial"), "harvest ~ variety * C(dose)")
    figure = plots.model(model)
    assert sorted(axes.get_xlabel() for axes in figure.axes) == ["dose", "variety"]
