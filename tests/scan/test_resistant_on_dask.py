"""Workers make the passes of a resistant fit, and give the answer that threads do."""

import pytest

import fitline


@pytest.mark.parametrize("options", [{"loss": "huber"}, {"loss": "bisquare"}, {"quantile": 0.3}], ids=str)
def test_a_cluster_gives_the_answer_of_threads(data, address, monkeypatch, options):
    monkeypatch.setattr("fitline.solve.resistant.frame.HELD_ROWS", 0)
    there, here = (fitline.fit(data, "y ~ a + b", **options, **more) for more in ({"scheduler": address}, {}))
    assert there.coef == pytest.approx(here.coef, rel=1e-9)
    assert there.stderr == pytest.approx(here.stderr, rel=1e-7)
