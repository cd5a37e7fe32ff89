"""`fitline.sklearn` beside scikit-learn and the other fast estimators, input validation included."""

import statistics
import time
import timeit

import numpy as np
from glum import GeneralizedLinearRegressorCV
from race import Peer, duration, linear_data, race, report
from skglm import Lasso as SkglmLasso
from sklearn import linear_model
from sklearn.model_selection import KFold
from sklearnex.linear_model import LinearRegression as IntelRegression

import fitline.sklearn

ITERATIVE = 1e-2  # the peers stop at a duality gap of 1e-4, which leaves slopes off by up to about its square root


def fitting(estimator, features, target):
    return lambda: estimator.fit(features, target).coef_


def contest(name, options, features, target, goal, others=(), rounds=5, note=""):
    ours, theirs = (getattr(home, name)(**options) for home in (fitline.sklearn, linear_model))
    peers = {"scikit-learn": Peer(fitting(theirs, features, target), goal), **dict(others)}
    tolerance = ITERATIVE if "Lasso" in name or "Elastic" in name else 1e-8
    work = f"`{name}`{note}, {len(target):,} x {features.shape[1]}"
    race(work, fitting(ours, features, target), peers, rounds, tolerance)


def skglm_cv(features, target, alphas):
    """Its own cross-validation shuffles and refits at every alpha, so it is given its warm-started path instead."""
    errors = np.zeros(len(alphas))
    for train, test in KFold(5).split(features):
        centre, mean = features[train].mean(axis=0), target[train].mean()
        centred = np.asfortranarray(features[train] - centre)
        slopes = SkglmLasso(fit_intercept=False).path(centred, target[train] - mean, alphas)[1]
        errors += (((features[test] - centre) @ slopes - (target[test] - mean)[:, None]) ** 2).mean(axis=0)
    centred = np.asfortranarray(features - features.mean(axis=0))
    return SkglmLasso(alphas[errors.argmin()], fit_intercept=False).fit(centred, target - target.mean()).coef_


def glum_cv(features, target, alphas):
    estimator = GeneralizedLinearRegressorCV(family="normal", l1_ratio=1, alphas=alphas, cv=KFold(5))
    return estimator.fit(features, target).coef_


def slow_peers(features, target):
    """These take minutes, so each is warmed on a few rows and then timed once."""
    ours = fitline.sklearn.LassoCV(cv=5).fit(features, target)
    seconds = statistics.median(timeit.repeat(fitting(ours, features, target), number=1))
    for name, peer in (("skglm", skglm_cv), ("glum", glum_cv)):
        peer(features[:500], target[:500], ours.alphas_[-3:])
        began = time.perf_counter()
        coef = peer(features, target, ours.alphas_)
        ratio = (time.perf_counter() - began) / seconds
        gap = np.abs(coef - ours.coef_).max() / np.abs(ours.coef_).max()
        assert gap <= ITERATIVE, f"{name} differs from fitline by {gap:.1e}"
        verdict = f"{ratio:.1f}x {name} (target 2{', MISSED' * (ratio < 2)})"
        report(f"`LassoCV`, 5 folds, {len(target):,} x {features.shape[1]}", duration(seconds), verdict)


def main():
    features, target = linear_data(10**6, 50)
    intel = Peer(fitting(IntelRegression(copy_X=False), features, target), 2)
    contest("LinearRegression", {}, features, target, 10, {"sklearnex": intel})

    features, target = linear_data(500_000, 50)
    contest("LassoCV", {"cv": 5}, features, target, 10, rounds=3, note=", 5 folds")
    hundred = {"alphas": np.geomspace(1e-2, 1e6, 100), "cv": 5}
    contest("RidgeCV", hundred, features, target, 10, rounds=1, note=", 100 alphas, 5 folds")
    contest("RidgeCV", {}, features, target, 3, note=", leave-one-out")

    features, target = linear_data(500, 13)
    for name in fitline.sklearn.__all__:
        contest(name, {}, features, target, 1, rounds=15)
    slow_peers(*linear_data(500_000, 50))


if __name__ == "__main__":
    main()
