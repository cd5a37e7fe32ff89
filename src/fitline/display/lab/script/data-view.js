// The data, the current line and its errors; and what a drag there means.
import { featureAxis, valueIn } from "./calendar.js";
import { FINGER } from "./gestures.js";
import { between, clamp, colours, drawDots, drawLabel, drawLine, openPlot, paint, spanOf } from "./plot.js";
import { lineOf } from "./run.js";
import { data, place, state } from "./state.js";
import { element } from "./text.js";

const MOST_ERRORS = 120; // more would hide the data
const HANDLES = [0.12, 0.88]; // shares of the plot's width

let dataPlot;

export const heightAt = ([intercept, slope], x) => intercept + slope * x;

/** The value to predict at, or null. */
export function askedValue() {
  const x = valueIn(element("predict"));
  return Number.isFinite(x ** 2 + heightAt(state.feature.best, x) ** 2) ? x : null;
}

/** Zero is where the line starts, so it is shown unless that would squash the data. */
function withNearbyZero(values) {
  const [low, high] = spanOf(values, 0);
  return Math.max(low, -high) < 1.5 * (high - low) ? [low, high, 0] : [low, high];
}

function drawErrors(plot, line) {
  const kind = element("errors").value;
  const stride = Math.ceil(state.points.length / MOST_ERRORS);
  const drawn = state.points.filter((_, row) => row % stride === 0);
  for (const [x, y] of drawn) {
    const ends = [
      [x, y],
      [x, heightAt(line, x)],
    ];
    if (kind === "segments") drawLine(plot, ends, { stroke: colours.line, alpha: 0.4 });
    if (kind === "squares") {
      const [[across, down], [, onLine]] = ends.map(plot.toPixels);
      const side = onLine - down;
      plot.context.beginPath();
      plot.context.rect(across, down, line[1] < 0 ? side : -side, side); // on the side away from the line
      paint(plot, { fill: colours.line, alpha: Math.min(0.08, 1.2 / drawn.length) });
      paint(plot, { stroke: colours.line, alpha: 0.35 });
    }
  }
}

function drawFit(plot, line) {
  // A steep line is cut where it leaves the plot, since its ends may be too far off to draw.
  const crossings = plot.y.map((y) => clamp((y - line[0]) / line[1], plot.x));
  const ends = (line[1] === 0 ? plot.x : crossings).map((x) => [x, heightAt(line, x)]);
  drawLine(plot, ends, { stroke: colours.line, width: 3.5 });
  const handles = HANDLES.map((share) => between(plot.x, share)).map((x) => [x, heightAt(line, x)]);
  drawDots(plot, handles.slice(state.problem.origin ? 1 : 0), 8, { fill: "white", stroke: colours.line, width: 3 });

  const heights = plot.x.map((x) => heightAt(line, x));
  const centre = between(plot.x, 0.5);
  if (Math.min(...heights) > plot.y[1]) drawLabel(plot, [centre, plot.y[1]], "↑ The line is up there", colours.line, 0);
  if (Math.max(...heights) < plot.y[0])
    drawLabel(plot, [centre, plot.y[0]], "↓ The line is down there", colours.line, 0);
}

export function drawData() {
  const { feature, points, problem, run } = state;
  const line = lineOf(run);
  const asked = askedValue();
  // The window never depends on the current line, or it would slide away under a drag.
  const xs = asked === null ? feature.range : [...feature.range, asked];
  const ys = [...points.map(([, y]) => y), ...xs.map((x) => heightAt(feature.best, x))];
  const plot = openPlot(element("data-view"), featureAxis(feature, spanOf(problem.origin ? withNearbyZero(xs) : xs)), {
    range: spanOf(withNearbyZero(ys)),
    title: data.target,
  });
  dataPlot = plot;
  drawErrors(plot, line);
  const crowded = points.length > 300;
  drawDots(plot, points, crowded ? 2.5 : 4, { fill: colours.data, alpha: crowded ? 0.5 : 0.8 });
  drawFit(plot, line);
  if (asked !== null) {
    const mark = [asked, heightAt(line, asked)];
    drawLine(plot, [[asked, plot.y[0]], mark, [plot.x[0], mark[1]]], { stroke: colours.ink, width: 1.5, dash: [5, 4] });
    drawDots(plot, [mark], 6, { fill: colours.ink, stroke: "white", width: 2 });
    drawLabel(plot, [asked, plot.y[0]], "prediction", colours.ink, -12);
  }
}

function placeThrough([x, y], slope) {
  place([y - slope * x, slope], { byHand: true });
}

/** A line that is off the plot is taken by the edge that says where it is. */
export function isNearLine([across, down]) {
  const { y, top, bottom, fromPixels, toPixels } = dataPlot;
  const heights = [across - FINGER, across + FINGER].map((pixel) => {
    const [x] = fromPixels([pixel, down]);
    return toPixels([x, clamp(heightAt(lineOf(state.run), x), y)])[1];
  });
  const isOff = heights.every((height) => height <= top) || heights.every((height) => height >= bottom);
  if (isOff && Math.abs(across - (dataPlot.left + dataPlot.right) / 2) > 3 * FINGER) return false;
  return down >= Math.min(...heights) - FINGER && down <= Math.max(...heights) + FINGER;
}

/** The line follows the pointer: held in the middle it shifts, and near an end it turns about the other handle. */
export function grabLine(pixels) {
  const { x, y, left, right, fromPixels } = dataPlot;
  const line = lineOf(state.run);
  const share = (pixels[0] - left) / (right - left);
  const far = between(x, HANDLES[share < 0.5 ? 1 : 0]);
  const pivot = state.problem.origin ? [0, 0] : [far, clamp(heightAt(line, far), y)];
  const shifts = !state.problem.origin && Math.abs(share - 0.5) < 0.17;
  return (moved) => {
    const [pointerX, pointerY] = fromPixels(moved);
    const held = [clamp(pointerX, x), clamp(pointerY, y)];
    if (shifts) placeThrough(held, line[1]);
    else if (Math.abs(held[0] - pivot[0]) > 0.02 * (x[1] - x[0])) {
      placeThrough(pivot, (held[1] - pivot[1]) / (held[0] - pivot[0]));
    }
  };
}

export function nudgeLine([rightward, upward]) {
  const { x, y } = dataPlot;
  const line = lineOf(state.run);
  const [centre, rise] = [between(x, 0.5), (y[1] - y[0]) / 100];
  if (state.problem.origin) placeThrough([0, 0], line[1] + ((upward - rightward) * rise) / Math.max(-x[0], x[1]));
  else placeThrough([centre, heightAt(line, centre) + upward * rise], line[1] - (rightward * rise) / (x[1] - centre));
}
