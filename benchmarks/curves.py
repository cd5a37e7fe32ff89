"""`curves` and `--holdout` at a million rows, beside one fit and scikit-learn. Name some of them to run only those."""

import sys

import numpy as np
from race import Peer, linear_data, race
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import learning_curve, train_test_split, validation_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import fitline

ROWS, FOLDS = 1_000_000, 5
SCORING = {"cv": FOLDS, "scoring": "neg_root_mean_squared_error"}
SAME_NOISE = 0.005  # each deals its own folds, so the errors agree only as far as sampling lets them


def beside(over, x, y, formula, peer, compared=slice(None)):
    """The peer gets fitline's own values of what grows. It takes many seconds, so it is timed once."""

    def points():
        return np.array(fitline.curves(x, formula, y=y, over=over, folds=FOLDS).points)

    work, at = f"curves over {over}, {ROWS:,} x {x.shape[1]}", points()[:, 0]
    race(work, points, {"one fit": Peer(lambda: fitline.fit(x, formula, y=y), 1 / 3, agrees=False)})
    if "alone" not in sys.argv:
        theirs = Peer(lambda: -peer(at)[-1].mean(axis=1)[compared], 50)
        race(work, lambda: points()[compared, 2], {"scikit-learn": theirs}, 0, SAME_NOISE)


def over_rows():
    x, y = linear_data(ROWS, 10)

    def peer(sizes):
        return learning_curve(LinearRegression(), x, y, train_sizes=sizes.astype(int), **SCORING)

    beside("rows", x, y, None, peer, compared=slice(-3, None))  # a few rows are another few in each


def over_ridge():
    x, y = linear_data(ROWS, 10)

    def peer(penalties):
        model = make_pipeline(StandardScaler(), Ridge())
        return validation_curve(model, x, y, param_name="ridge__alpha", param_range=penalties, **SCORING)

    beside("ridge", x, y, None, peer)


def over_degree():
    x, noise = np.random.default_rng(0).uniform(-2, 2, (2, ROWS))
    x, y = x[:, None], np.sin(2 * x) + noise

    def peer(degrees):
        model = make_pipeline(PolynomialFeatures(include_bias=False), LinearRegression())
        name = "polynomialfeatures__degree"
        return validation_curve(model, x, y, param_name=name, param_range=degrees.astype(int), **SCORING)

    beside("degree", x, y, "y ~ poly(x1, 8)", peer)


def holdout():
    x, y = linear_data(ROWS, 10)

    def peer():
        x_fitted, x_unseen, y_fitted, y_unseen = train_test_split(x, y, test_size=0.2, random_state=0)
        return np.sqrt(np.mean((LinearRegression().fit(x_fitted, y_fitted).predict(x_unseen) - y_unseen) ** 2))

    peers = {"scikit-learn": Peer(peer, 10), "one fit": Peer(lambda: fitline.fit(x, y), agrees=False)}
    race(f"--holdout 0.2, {ROWS:,} x 10", lambda: fitline.fit(x, y, holdout=0.2).holdout.rmse, peers, 3, SAME_NOISE)


if __name__ == "__main__":
    for job in (over_rows, over_ridge, over_degree, holdout):
        if job.__name__ in sys.argv or not set(sys.argv[1:]) - {"alone"}:
            job()
