// Everything that is said in words and numbers.
import { valueText } from "./calendar.js";
import { cost, gap, gradient, stableBelow, step, targetSpread } from "./cost.js";
import { askedValue, heightAt } from "./data-view.js";
import { showCommand } from "./frame.js";
import { lineOf, outcomeOf } from "./run.js";
import { data, state } from "./state.js";
import { digitsFor, element, figure, symbolsOf, write } from "./text.js";

/** Far from zero the intercept and the slope's share nearly cancel, so both need more digits. */
function lineDigits(feature) {
  const offsets = [
    digitsFor(feature.mean, Math.sqrt(feature.variance)),
    digitsFor(heightAt(feature.best, feature.mean), targetSpread(feature)),
  ];
  return 4 + Math.max(...offsets);
}

function showLine({ feature, problem, run }) {
  const [intercept, slope] = lineOf(run);
  const digits = lineDigits(feature);
  const sum = `${figure(intercept, digits)} ${slope < 0 ? "−" : "+"} ${figure(Math.abs(slope), digits)}`;
  write("equation", `${data.target} = ${problem.origin ? figure(slope, digits) : sum} × ${feature.name}`);
  Object.assign(element("equation").dataset, { intercept, slope });
  write("cost", figure(cost(problem, run.now.theta)));
  write("best-cost", `(${figure(problem.bestCost)})`);
  write("gap", `+${figure(gap(problem, run.now.theta), 4)}`);
}

function showPrediction({ feature, run }) {
  write("predict-name", `Predict at ${feature.name} =`);
  const x = askedValue();
  const y = x === null ? Number.NaN : heightAt(lineOf(run), x);
  const digits = lineDigits(feature) + 1;
  const [low, high] = feature.range;
  const range = `${valueText(feature, low, digits)} to ${valueText(feature, high, digits)}`;
  const caution = x < low || x > high ? `. This is outside the data (${range}), where the line may not hold.` : "";
  const isUnfitted = lineOf(run).every((parameter) => parameter === 0) && outcomeOf(run) !== "converged";
  const answer = isUnfitted
    ? "The line is still at zero. Fit it first: drag it, descend, or show the exact fit."
    : `${data.target} = ${figure(y, digits)}${caution}`;
  write("prediction", Number.isFinite(y) ? answer : "");
}

function showArithmetic({ problem, run }) {
  const from = run.before ?? run.now;
  const to = step(problem, from, run);
  const uphill = gradient(problem, from.theta);
  const factor = (value) => (value < 0 ? `(${figure(value, 4)})` : figure(value, 4));
  const means = ["mean(error)", `mean(error × ${problem.standardize ? "z" : "x"})`];
  const rows = (problem.origin ? [1] : [0, 1]).flatMap((index) => {
    const symbol = symbolsOf(problem)[index];
    const carried = run.momentum > 0 ? ` + ${run.momentum} × ${factor(from.velocity[index])}` : "";
    const update = `${figure(from.theta[index])} − ${figure(run.rate)} × ${factor(uphill[index])}${carried}`;
    const result = Number.isFinite(to.theta[index]) ? figure(to.theta[index]) : "too large";
    return [
      ["caption", `∂J/∂${symbol} = ${means[index]} = ${figure(uphill[index], 4)}`],
      ["numbers", `${symbol} ← ${update} = ${result}`],
    ];
  });
  const rule = `new = old − α × gradient${run.momentum > 0 ? " + β × last step" : ""}`;
  const scaling = problem.origin ? "x / its root mean square" : "(x − mean) / SD";
  const key = `error = predicted − actual${problem.standardize ? `, and z = ${scaling}` : ""}`;
  const paragraph = ([className, textContent]) =>
    Object.assign(document.createElement("p"), { className, textContent });
  write("arithmetic-title", run.steps === 0 ? "The next step" : `Step ${run.steps.toLocaleString("en-US")}`);
  element("arithmetic").replaceChildren(...[["rule", rule], ["caption", key], ...rows].map(paragraph));
}

function explanation({ problem, run }) {
  const limit = figure(stableBelow(problem, run.momentum), 4);
  const outcome = outcomeOf(run);
  if (outcome === "diverged") {
    return ["Diverged.", `Each step overshoots the bottom and lands higher. Lower the rate to below ${limit}.`];
  }
  if (outcome === "converged") {
    const claim = problem.origin ? "this is the best line through the origin" : "no line has a lower cost";
    return ["At the minimum.", `The gradient is all but 0: ${claim}.`];
  }
  if (outcome === "balanced") {
    return [
      "Unstable.",
      `This rate is not below ${limit}, but so near the minimum it is slow to show. Reset, and play.`,
    ];
  }
  if (outcome === "unstable") return ["Unstable.", `This rate is not below ${limit}, so the steps will never settle.`];
  if (outcome === "ready") return ["Ready.", "Drag the line, or let descent move it."];
  const drop = gap(problem, run.before.theta) - gap(problem, run.now.theta);
  const crawling = drop >= 0 && drop < 1e-4 * gap(problem, run.now.theta);
  if (crawling)
    return ["Crawling.", "J looks flat, but this is not the minimum. Try a higher rate, momentum or scaling."];
  return ["Not there yet.", `That step ${drop < 0 ? "raised" : "lowered"} J by ${figure(Math.abs(drop), 3)}.`];
}

function commandFor({ feature, problem, run }) {
  return [
    problem.origin ? feature.originCommand : feature.command,
    `--learning-rate ${run.rate} --steps ${run.steps} --start=${run.start.slice(problem.origin ? 1 : 0)}`,
    ...(run.momentum > 0 ? [`--momentum ${run.momentum}`] : []),
    ...(problem.standardize ? ["--standardize"] : []),
  ].join(" ");
}

export function showReadouts() {
  for (const show of [showLine, showPrediction, showArithmetic]) show(state);
  const [verdict, reason] = explanation(state);
  for (const id of ["verdict", "reason"]) element(id).className = outcomeOf(state.run);
  write("verdict", verdict);
  write("reason", reason);
  showCommand(commandFor(state));
}
