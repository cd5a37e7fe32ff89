// The cost of every line: contours over two parameters, or a parabola over one; and what a drag there means.
import { cost, elongation, gap, gradient } from "./cost.js";
import { FINGER } from "./gestures.js";
import {
  around,
  clamp,
  colours,
  drawArrow,
  drawDots,
  drawLabel,
  drawLine,
  drawPath,
  evenly,
  openPlot,
  spanOf,
} from "./plot.js";
import { outcomeOf, pathOf } from "./run.js";
import { placePoint, state } from "./state.js";
import { counted, element, figure, parameterNames, write } from "./text.js";

const MARGIN = 1.06;
const CONTOURS = 12;
const CONTOUR_RATIO = 3;

let costPlot;

const hasSlope = (run) => !["converged", "balanced"].includes(outcomeOf(run));

function parameterAxis(index) {
  const { problem, reach } = state;
  return { range: around(problem.best[index], MARGIN * reach[index]), title: parameterNames(problem)[index] };
}

/** The ellipse on which the gap is `level`, cut off at the plot's edges: a thin valley runs far beyond them. */
function contour({ best, mean, variance }, level, slopeReach) {
  const longest = Math.min(Math.sqrt((2 * level) / variance), slopeReach);
  return evenly([0, 2 * Math.PI], 121).map((angle) => {
    const along = longest * Math.cos(angle);
    const across = Math.sqrt(Math.max(0, 2 * level - variance * along ** 2)) * (angle < Math.PI ? 1 : -1);
    return [best[0] - mean * along + across, best[1] + along];
  });
}

function drawMinimum(plot, point, drop = 20) {
  drawDots(plot, [point], 5, { fill: "white", stroke: colours.ink, width: 2.5 });
  drawLabel(plot, point, "best", colours.ink, drop);
}

function drawContours() {
  const { problem, run } = state;
  const plot = openPlot(element("cost-view"), parameterAxis(0), parameterAxis(1), { sameScale: problem.standardize });
  const highest = Math.max(...plot.x.map((intercept) => gap(problem, [intercept, plot.y[1]])));
  for (let index = 0; index <= CONTOURS; index += 1) {
    const outline = contour(problem, (1.01 * highest) / CONTOUR_RATIO ** index, 0.51 * (plot.y[1] - plot.y[0]));
    const fill = `hsl(205 62% ${97 - 3.4 * index}%)`;
    drawLine(plot, [...outline, outline[0]], { fill, stroke: `hsl(205 45% ${80 - 2.6 * index}%)` });
  }
  if (hasSlope(run)) {
    const downhill = gradient(problem, run.now.theta).map((part) => -part);
    drawArrow(plot, run.now.theta, downhill, problem.best);
  }
  drawMinimum(plot, problem.best, run.now.theta[1] < problem.best[1] ? -18 : 20); // away from the current point
  drawPath(
    plot,
    pathOf(run).map(({ theta }) => theta),
  );
  return plot;
}

function drawParabola() {
  const { problem, run, sweep } = state;
  const onCurve = (slope) => [slope, cost(problem, [0, slope])];
  const axis = parameterAxis(1);
  const curve = evenly(axis.range, 121).map(onCurve);
  const range = spanOf(
    curve.map(([, height]) => height),
    0.15,
  );
  const plot = openPlot(element("cost-view"), axis, { range, title: "Cost J" });
  drawLine(plot, curve, { stroke: colours.data, width: 2.5 });
  if (sweep) {
    const onGrid = (slope) => onCurve(problem.fromData([0, slope])[1]);
    for (const [slope, height] of sweep.slopes.slice(0, sweep.tried).map(onGrid)) {
      drawLine(
        plot,
        [
          [slope, range[0]],
          [slope, height],
        ],
        { stroke: colours.data, alpha: 0.16 },
      );
    }
    drawLabel(plot, onGrid(sweep.lowest), `lowest: ${figure(sweep.lowest)}`, colours.ink, -26);
  }
  drawMinimum(plot, onCurve(problem.best[1]));
  if (hasSlope(run) && !sweep) {
    const steepness = gradient(problem, run.now.theta)[1];
    const downhill = [-Math.sign(steepness), -Math.abs(steepness)];
    drawArrow(plot, onCurve(run.now.theta[1]), downhill, onCurve(problem.best[1]));
  }
  drawPath(
    plot,
    pathOf(run).map(({ theta }) => onCurve(theta[1])),
  );
  return plot;
}

function costCaption({ problem, sweep }) {
  if (sweep) {
    const exact = figure(problem.toData(problem.best)[1], 7);
    const tried = `Tried ${counted(sweep.tried, "slope")}, ${figure(sweep.spacing)} apart.`;
    return `${tried} The lowest cost is at ${figure(sweep.lowest)}; the exact minimum is at ${exact}.`;
  }
  if (problem.origin) return "With one parameter, J is a parabola. Drag the point along it; the arrow points downhill.";
  const key = `Each point is a line: drag it. Each contour is ${CONTOUR_RATIO} times as far above the best J as the one inside.`;
  if (problem.standardize) return `${key} In a bowl, the arrow (−gradient) aims at the best.`;
  if (elongation(problem) > 1e6) return `${key} This valley is too thin to descend: standardise.`;
  return `${key} The arrow is −gradient, slanted by the axes’ unequal scales.`;
}

export function drawCost() {
  write("cost-caption", costCaption(state));
  costPlot = state.problem.origin ? drawParabola() : drawContours();
}

/** The point stays clear of the margin, so that a drag never widens the plot under the pointer. */
function placeInside(point) {
  const [across, up] = [costPlot.x, costPlot.y].map(([low, high], index) =>
    clamp(point[index], around((low + high) / 2, (high - low) / 2 / MARGIN)),
  );
  placePoint(state.problem.origin ? [0, across] : [across, up]);
}

export function isNearPoint([across, down]) {
  const { problem, run } = state;
  const { theta } = run.now;
  const point = costPlot.toPixels(problem.origin ? [theta[1], cost(problem, theta)] : theta);
  return Math.hypot(across - point[0], down - point[1]) <= FINGER;
}

export function grabPoint() {
  return (pixels) => placeInside(costPlot.fromPixels(pixels));
}

export function nudgePoint([rightward, upward]) {
  const [intercept, slope] = state.run.now.theta;
  const [across, up] = state.reach.map((reach) => reach / 50);
  if (state.problem.origin) placeInside([slope + (rightward + upward) * up, 0]);
  else placeInside([intercept + rightward * across, slope + upward * up]);
}
