// Four challenges, with goals worked out from this data. Each knows when it has been done.
import { showChallenges } from "./challenges.js";
import { elongation, gap, problemOf, stableBelow, targetSpread } from "./cost.js";
import { evenly } from "./plot.js";
import { advance, outcomeOf, startRun } from "./run.js";
import { firstLine, startOver, state } from "./state.js";
import { digitsFor, figure } from "./text.js";

const FEW_STEPS = 3;

const gapNow = (run) => gap(run.problem, run.now.theta);
const beganAt = (run, start) => run.start.every((value, index) => value === start[index]);
const isQuickRun = (run, start) => run.steps > 0 && run.steps <= FEW_STEPS && beganAt(run, start);

function challengesFor(feature) {
  const raw = problemOf(feature, { origin: false, standardize: false });
  const start = firstLine({ feature, problem: raw });
  const startGap = gap(raw, raw.fromData(start));
  const limit = stableBelow(raw, 0);
  const goal = (allowed, detail) => figure(raw.bestCost + allowed, digitsFor(raw.bestCost + allowed, detail) + 2);
  // Within 5% of the best J; for a perfect fit, what a hand can do; and never met by the starting line.
  const close = Math.min(Math.max(0.05 * raw.bestCost, 0.001 * targetSpread(feature) ** 2), 0.1 * startGap);
  const trials = evenly([0.01 * limit, 0.99 * limit], 99).map((rate) => {
    const run = startRun(raw, start, { rate, momentum: 0 }, startGap);
    advance(run, FEW_STEPS);
    return gapNow(run);
  });
  const lowest = Math.min(...trials);
  const slack = 0.005 * (startGap - lowest) + 1e-12 * startGap;
  const stretch = figure(elongation(raw), 2);
  return [
    {
      title: "Fit it by hand.",
      task: `From the start, drag the line until J is below ${goal(close, close)}.`,
      lesson: "Each line is one point on the contours, and the best is at the bottom.",
      isMet: ({ run, handFrom }) => handFrom > 5 * close && gapNow(run) < close,
    },
    {
      title: "Find the fastest rate.",
      task: `From the start, get J below ${goal(lowest + slack, slack)} in ${FEW_STEPS} steps. Start over between tries.`,
      start,
      lesson: "A small rate crawls, and one near the limit bounces from side to side.",
      isMet: ({ run, problem }) => !problem.standardize && isQuickRun(run, start) && gapNow(run) < lowest + slack,
    },
    {
      title: "Make it diverge.",
      task: "Raise the rate past the mark on its slider, and play.",
      lesson: "Past the limit, each step overshoots by more than the last.",
      anyMode: true,
      isMet: ({ run }) => outcomeOf(run) === "diverged",
    },
    {
      title: "See why scaling helps.",
      task: `The raw valley is ${stretch} times as long as it is wide. Standardise, and from the start get J below ${goal(close, close)} in ${FEW_STEPS} steps.`,
      start,
      lesson: "In a round bowl one rate suits every direction: α = 1 lands in one step.",
      isMet: ({ run, problem }) => problem.standardize && isQuickRun(run, start) && gapNow(run) < close,
    },
  ].map((challenge) => ({ ...challenge, setUp: () => startOver({ origin: false, standardize: false }) }));
}

const guides = new Map(); // by feature, so that what was done stays done

export function showGuide() {
  const { feature, problem, run } = state;
  if (!guides.has(feature)) guides.set(feature, challengesFor(feature));
  for (const challenge of guides.get(feature)) {
    challenge.done ||= (challenge.anyMode || !problem.origin) && challenge.isMet(state);
  }
  const hintFor = ({ start }) => (start && run.steps > 0 && !beganAt(run, start) ? " This run began elsewhere." : "");
  showChallenges("guide", "progress", guides.get(feature), hintFor);
}
