// The cost of a line and one step of gradient descent, from five numbers that sum up all the rows.
// A line is theta = [intercept, slope].

/** With the intercept held at 0, the cost is that of a feature whose mean is 0 and whose variance is its mean square. */
function throughOrigin({ mean, variance, best, bestCost }) {
  const meanSquare = mean ** 2 + variance;
  return {
    mean: 0,
    variance: meanSquare,
    best: [0, best[1] + best[0] * (mean / meanSquare)],
    bestCost: bestCost + (best[0] ** 2 * (variance / meanSquare)) / 2,
  };
}

/** The cost that descent sees, with the way from its parameters to the data's units and back. */
export function problemOf(feature, { origin, standardize }) {
  const raw = origin ? throughOrigin(feature) : feature;
  const [centre, unit] = standardize ? [raw.mean, Math.sqrt(raw.variance)] : [0, 1];
  const fromData = ([intercept, slope]) => [intercept + centre * slope, unit * slope];
  return {
    origin,
    standardize,
    mean: raw.mean - centre,
    variance: standardize ? 1 : raw.variance,
    best: fromData(raw.best),
    bestCost: raw.bestCost,
    fromData,
    toData: ([intercept, slope]) => [intercept - centre * (slope / unit), slope / unit],
  };
}

function meanError({ mean, best }, theta) {
  return theta[0] - best[0] + mean * (theta[1] - best[1]);
}

/** How far J is above its minimum: a sum of squares, so nothing cancels. */
export function gap(problem, theta) {
  return (meanError(problem, theta) ** 2 + problem.variance * (theta[1] - problem.best[1]) ** 2) / 2;
}

/** J(theta): half the mean squared error. */
export function cost(problem, theta) {
  return problem.bestCost + gap(problem, theta);
}

export function gradient(problem, theta) {
  const error = meanError(problem, theta);
  return [error, problem.mean * error + problem.variance * (theta[1] - problem.best[1])];
}

/** Both parameters move at once. Without momentum the velocity is just the step. */
export function step(problem, { theta, velocity }, { rate, momentum }) {
  const uphill = gradient(problem, theta);
  const move = [momentum * velocity[0] - rate * uphill[0], momentum * velocity[1] - rate * uphill[1]];
  return { theta: [theta[0] + move[0], theta[1] + move[1]], velocity: move };
}

/** The Hessian's top eigenvalue: how sharply J curves across the valley. */
function steepestCurvature({ origin, mean, variance }) {
  const meanSquare = mean ** 2 + variance;
  return origin ? variance : (1 + meanSquare + Math.hypot(1 - meanSquare, 2 * mean)) / 2;
}

export function stableBelow(problem, momentum) {
  return (2 * (1 + momentum)) / steepestCurvature(problem);
}

/** A contour's length over its width. The two eigenvalues multiply to the variance. */
export function elongation(problem) {
  return steepestCurvature(problem) / Math.sqrt(problem.variance);
}

/** The target's standard deviation, which sets the scale of everything; a constant target has to borrow one. */
export function targetSpread({ variance, best, bestCost }) {
  const spread = Math.sqrt(2 * bestCost + variance * best[1] ** 2);
  return spread > 1e-14 * Math.abs(best[0]) ? spread : Math.abs(best[0]) || 1;
}
