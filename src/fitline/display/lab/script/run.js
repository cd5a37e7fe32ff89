// One run of gradient descent: a start, fixed settings and a count of steps, which is all that a command needs.
import { gap, stableBelow, step } from "./cost.js";

export const MOST_STEPS = 10_000_000;
const RUNAWAY = 50; // a run halts when its gap has grown this many times: enough to see, long before overflow
const VISIBLE = 1e-3; // a gap smaller than this share of the usual one hardly shows in J
const THINNING = 1.004; // the trail keeps each early step, then ever fewer: some 3,000 of ten million

/** `start` is in the data's units. A gap is measured against `usualGap`, that of a poor line. */
export function startRun(problem, start, settings, usualGap) {
  const theta = problem.fromData(start);
  return {
    ...settings,
    problem,
    start,
    usualGap,
    now: { theta, velocity: [0, 0] },
    before: null,
    steps: 0,
    trail: [{ steps: 0, theta }],
    halted: false,
  };
}

export function advance(run, count) {
  const { problem, trail } = run;
  const ceiling = isUnstable(run) ? RUNAWAY * Math.max(gap(problem, trail[0].theta), run.usualGap) : Infinity;
  const end = Math.min(run.steps + count, MOST_STEPS);
  while (run.steps < end && !run.halted) {
    const next = step(problem, run.now, run);
    const nextGap = gap(problem, next.theta);
    run.halted = !(nextGap < ceiling);
    if (!Number.isFinite(nextGap)) return;
    run.before = run.now;
    run.now = next;
    run.steps += 1;
    if (run.steps >= trail.at(-1).steps * THINNING) trail.push({ steps: run.steps, theta: next.theta });
  }
}

/** The trail, up to the current point. */
export function pathOf({ trail, steps, now }) {
  return trail.at(-1).steps === steps ? trail : [...trail, { steps, theta: now.theta }];
}

/** The current line, in the data's units. */
export function lineOf(run) {
  return run.steps === 0 ? run.start : run.problem.toData(run.now.theta);
}

export function isUnstable(run) {
  return run.rate >= stableBelow(run.problem, run.momentum);
}

/** An unstable run that starts at the minimum takes a while to leave it, and has not diverged until J shows it. */
export function outcomeOf(run) {
  const remaining = gap(run.problem, run.now.theta);
  const hasRisen = remaining > Math.max(gap(run.problem, run.trail[0].theta), VISIBLE * run.usualGap);
  if (run.halted || (isUnstable(run) && hasRisen)) return "diverged";
  if (isUnstable(run)) return remaining < VISIBLE * run.usualGap ? "balanced" : "unstable";
  if (remaining < 1e-14 * run.usualGap) return "converged";
  return run.steps === 0 ? "ready" : "descending";
}
