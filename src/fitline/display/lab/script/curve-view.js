// The learning curve: the cost after each step.
import { cost, gap } from "./cost.js";
import { between, colours, drawLabel, drawLine, drawPath, openPlot, spanOf } from "./plot.js";
import { pathOf } from "./run.js";
import { state } from "./state.js";
import { element, figure } from "./text.js";

export function drawCurve() {
  const { problem, run } = state;
  const logarithmic = element("logarithmic").checked;
  const floor = 1e-16 * run.usualGap; // a gap of 0 has no logarithm
  const height = (theta) => (logarithmic ? Math.log10(Math.max(gap(problem, theta), floor)) : cost(problem, theta));
  const points = pathOf(run).map(({ steps, theta }) => [steps, height(theta)]);
  const heights = points.map(([, y]) => y);
  const yAxis = logarithmic
    ? {
        range: spanOf([Math.floor(Math.min(...heights)), Math.floor(Math.max(...heights)) + 1]),
        title: "J above the best",
        finest: 1,
        label: (power) => figure(10 ** power, 1),
      }
    : { range: spanOf([...heights, problem.bestCost, problem.bestCost + run.usualGap / 100], 0.14), title: "Cost J" };
  const xAxis = { range: spanOf([0, Math.max(10, run.steps)], 0.04), title: "Steps", finest: 1 };
  const plot = openPlot(element("curve-view"), xAxis, yAxis);
  if (!logarithmic) {
    const level = plot.x.map((x) => [x, problem.bestCost]);
    drawLine(plot, level, { stroke: colours.ink, dash: [5, 4] });
    drawLabel(plot, [between(plot.x, 0.5), problem.bestCost], "best", colours.ink, 11);
  }
  drawPath(plot, points);
}
