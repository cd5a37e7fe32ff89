import pytest
from panels import fixest_cases


@pytest.mark.parametrize("case", fixest_cases(lambda formula: "|" in formula), ids=str)
def test_fits_agree_with_fixest(case):
    model = case.fit()
    case.check(model)
    if case.numbers("first_stage"):
        assert [stage["f"] for stage in model.first_stage] == pytest.approx(case.numbers("first_stage"), rel=1e-8)
    if case.numbers("tests"):
        # fixest's Sargan counts the rows that absorbed levels use up, which makes it too large in a short panel.
        rows = model.profile.rows
        scale = rows / (model.df_resid + len(model.coef))
        found = [model.endogeneity["f"], *([model.overid["chi2"] * scale] if model.overid else [])]
        assert found == pytest.approx(case.numbers("tests"), rel=1e-8)
