// What is on the screen, and every way to change it. The views only read it.
import { gap, problemOf, stableBelow, targetSpread } from "./cost.js";
import { firstChoice } from "./fits.js";
import { advance, lineOf, MOST_STEPS, outcomeOf, pathOf, startRun } from "./run.js";

export const data = JSON.parse(document.getElementById("lab-data").textContent);

export const state = {
  view: "descent",
  feature: null,
  points: [], // the sampled rows, as [x, y]
  problem: null,
  run: null,
  home: null, // the line that Reset returns to
  handFrom: 0, // the widest gap since descent, or the page, last moved the line
  reach: null, // how far the views of the cost extend from the minimum, along each parameter
  activity: null, // what moves by itself: called each frame with the seconds gone by, it says whether to go on
  sweep: null, // the grid search: { slopes, spacing, tried, lowest }
  choice: null, // where the sliders of the second view stand
  slider: "degree", // the one that its errors are drawn against
};

/** The textbook starts at zero; where that is already the answer, there would be nothing to learn from it. */
export function firstLine({ feature, problem }) {
  const spread = targetSpread(feature);
  if (gap(problem, problem.fromData([0, 0])) > 1e-6 * spread ** 2) return [0, 0];
  return [0, spread / Math.hypot(feature.mean, Math.sqrt(feature.variance))];
}

function usualReach() {
  const { best, mean, variance } = state.problem;
  const toValley = Math.abs(best[0] * mean) / (mean ** 2 + variance); // where descent from zero first lands
  const slope = Math.max(targetSpread(state.feature) / Math.sqrt(variance), toValley);
  const intercept = slope * Math.hypot(mean, Math.sqrt(variance));
  return [intercept, slope].map((extent, index) => 1.3 * Math.max(extent, Math.abs(best[index])));
}

function widenReach() {
  const { reach, problem, run } = state;
  for (const { theta } of pathOf(run)) {
    for (const index of [0, 1]) reach[index] = Math.max(reach[index], Math.abs(theta[index] - problem.best[index]));
  }
}

function restart(line, { rate, momentum } = state.run) {
  const start = state.problem.origin ? [0, line[1]] : line;
  state.run = startRun(state.problem, start, { rate, momentum }, targetSpread(state.feature) ** 2 / 2);
  widenReach();
}

/** Put the line somewhere, in the data's units. `reach` is kept while a drag depends on it. */
export function place(line, { byHand = false, reach = usualReach() } = {}) {
  if (!Number.isFinite(gap(state.problem, state.problem.fromData(line)))) return;
  const handFrom = byHand ? Math.max(state.handFrom, gap(state.problem, state.run.now.theta)) : 0;
  Object.assign(state, { reach, home: line, handFrom, sweep: null, activity: null });
  restart(line);
}

/** Undo the descent. With none to undo, go back to the beginning. */
export function reset() {
  const isHome = lineOf(state.run).every((value, index) => value === state.home[index]);
  place(isHome && !state.run.halted ? firstLine(state) : state.home);
}

/** Put the point somewhere on the cost, in the parameters that descent sees. */
export function placePoint(theta) {
  place(state.problem.toData(theta), { byHand: true, reach: state.reach });
}

/** Where to go on from when a setting changes: a line that has run away is no use. */
function lineToKeep() {
  return outcomeOf(state.run) === "diverged" ? state.home : lineOf(state.run);
}

export function tune(changes) {
  if (outcomeOf(state.run) === "diverged") state.reach = usualReach();
  restart(lineToKeep(), { ...state.run, ...changes });
}

/** Each mode has its own range of sensible rates, so the rate starts again from a slow, safe one. */
function enter(mode, line, momentum) {
  state.problem = problemOf(state.feature, mode);
  const rate = Number(`1e${Math.floor(Math.log10(stableBelow(state.problem, 0))) - 1}`);
  Object.assign(state, { reach: usualReach(), handFrom: 0, sweep: null, activity: null });
  restart(line ?? firstLine(state), { rate, momentum });
}

export function switchMode(changes) {
  enter({ ...state.problem, ...changes }, lineToKeep(), state.run.momentum);
}

export function startOver(mode) {
  enter(mode, null, 0);
  state.home = state.run.start;
}

/** Sampled values come as whole-number positions within their range. */
function unpacked({ range: [low, high], positions }) {
  return positions.split(" ").map((position) => low + (high - low) * (position / data.positions));
}

export function study(feature) {
  const [xs, ys] = feature.sample.map(unpacked);
  const choice = feature.fits && firstChoice(feature.fits);
  Object.assign(state, { feature, choice, points: xs.map((x, row) => [x, ys[row]]) });
  startOver(state.problem ?? { origin: false, standardize: false });
}

export function canStep() {
  return !state.run.halted && state.run.steps < MOST_STEPS;
}

function descend(count) {
  advance(state.run, count);
  Object.assign(state, { handFrom: 0, sweep: null });
  widenReach();
}

const STEPS_A_FRAME = 50_000; // a few milliseconds of work, so that the page always answers

export function takeSteps(count) {
  let left = count;
  const tick = () => {
    descend(Math.min(left, STEPS_A_FRAME));
    left -= STEPS_A_FRAME;
    return left > 0 && canStep();
  };
  state.activity = tick() ? tick : null;
}

/** Slowly at first, to show each step, then ever faster, to get down a long valley. */
export function playOrPause() {
  let owed = 1;
  const tick = (seconds) => {
    owed += seconds * Math.max(6, state.run.steps);
    descend(Math.min(Math.floor(owed), STEPS_A_FRAME));
    owed %= 1;
    return canStep() && outcomeOf(state.run) !== "converged";
  };
  state.activity = state.activity ? null : tick;
}

const SWEEP_SECONDS = 2.5;

/** Try some hundreds of round slopes in turn, and end on the best of them. */
export function sweepGrid() {
  const { problem } = state;
  const reach = usualReach();
  const [low, high] = [-1, 1].map((side) => problem.toData([0, problem.best[1] + side * reach[1]])[1]);
  const power = Math.floor(Math.log10(high - low)) - 2;
  const spacing = Number(`1e${power}`);
  const [first, last] = [Math.ceil(low / spacing), Math.floor(high / spacing)];
  const slopes = Array.from({ length: last - first + 1 }, (_, index) => Number(`${first + index}e${power}`));
  const gapAt = (slope) => gap(problem, problem.fromData([0, slope]));
  const sweep = { slopes, spacing, tried: 0, lowest: slopes[0] };
  const tick = (seconds) => {
    sweep.tried = Math.min(slopes.length, sweep.tried + Math.ceil((slopes.length * seconds) / SWEEP_SECONDS));
    for (const slope of slopes.slice(0, sweep.tried)) if (gapAt(slope) < gapAt(sweep.lowest)) sweep.lowest = slope;
    const going = sweep.tried < slopes.length;
    restart([0, going ? slopes[sweep.tried] : sweep.lowest]);
    return going;
  };
  Object.assign(state, { reach, sweep, activity: tick });
}
