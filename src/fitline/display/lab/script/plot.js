// Axes and marks on a canvas, in the data's coordinates.
import { digitsFor, figure } from "./text.js";

const theme = getComputedStyle(document.documentElement);
export const colours = Object.fromEntries(
  ["ink", "muted", "rule", "data", "line", "good"].map((name) => [name, theme.getPropertyValue(`--${name}`)]),
);

const MOST_MARKED = 60;
const FAR = 1e5; // pixels; a canvas draws nothing sensible much beyond

export const clamp = (value, [low, high]) => Math.min(Math.max(value, low), high);
export const between = ([low, high], share) => low + (high - low) * share;
export const around = (centre, reach) => [centre - reach, centre + reach];
export const evenly = (range, count) => Array.from({ length: count }, (_, i) => between(range, i / (count - 1)));

/** The range of some values with a margin; never empty. */
export function spanOf(values, margin = 0.06) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const width = high - low > 1e-14 * Math.abs(high) ? high - low : Math.abs(high) || 1;
  return [low - margin * width, high + margin * width];
}

/** At most about `count` round values in a range, with labels that tell them apart. */
export function ticksOf([low, high], count, finest = 0) {
  const rough = Math.max((high - low) / Math.max(count, 2), finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const spacing = power * [1, 2, 5, 10].find((multiple) => multiple * power >= 0.9 * rough);
  const digits = digitsFor(Math.max(-low, high), power) + 1;
  const first = Math.ceil(low / spacing);
  return Array.from({ length: Math.floor(high / spacing) - first + 1 }, (_, index) => {
    const value = (first + index) * spacing;
    return { value, label: figure(value, digits) };
  });
}

function blankContext(canvas) {
  const { clientWidth, clientHeight } = canvas;
  canvas.width = Math.round(clientWidth * devicePixelRatio);
  canvas.height = Math.round(clientHeight * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `${clientWidth < 420 ? 12 : 14}px ${theme.fontFamily}`;
  context.textBaseline = "middle";
  context.lineJoin = "round";
  return context;
}

function shortened(context, text, room) {
  const letters = [...text];
  const fits = Math.floor((letters.length * room) / context.measureText(text).width);
  return fits >= letters.length ? text : `${letters.slice(0, Math.max(fits - 2, 1)).join("")}…`;
}

/** Widen one of two ranges until a unit is as long on both. */
function evenOut(ranges, lengths) {
  const unit = Math.max(...ranges.map(([low, high], index) => (high - low) / lengths[index]));
  return ranges.map((range, index) => around(between(range, 0.5), (unit * lengths[index]) / 2));
}

/** Clear the canvas and draw axes, each { range, title, finest?, label?, ticks? }. Later marks stay inside them. */
export function openPlot(canvas, xAxis, yAxis, { sameScale = false } = {}) {
  const context = blankContext(canvas);
  const [top, bottom, right] = [8, canvas.clientHeight - 44, canvas.clientWidth - 8];
  const yTicksIn = (range) =>
    ticksOf(range, (bottom - top) / 40, yAxis.finest).map((tick) => ({
      value: tick.value,
      label: yAxis.label?.(tick.value) ?? tick.label,
    }));
  const left = 34 + Math.max(24, ...yTicksIn(yAxis.range).map(({ label }) => context.measureText(label).width));
  const [width, height] = [right - left, bottom - top];
  const ranges = [xAxis.range, yAxis.range];
  const [x, y] = sameScale ? evenOut(ranges, [width, height]) : ranges;
  const share = (value, [low, high]) => (value - low) / (high - low);
  const toPixels = (point) => [
    clamp(left + width * share(point[0], x), [-FAR, FAR]),
    clamp(bottom - height * share(point[1], y), [-FAR, FAR]),
  ];
  const fromPixels = ([across, down]) => [between(x, (across - left) / width), between(y, (bottom - down) / height)];

  context.fillStyle = colours.muted;
  context.strokeStyle = colours.rule;
  context.textAlign = "right";
  for (const { value, label } of yTicksIn(y)) {
    const down = Math.round(toPixels([x[0], value])[1]) + 0.5;
    context.fillText(label, left - 7, down);
    context.moveTo(left, down);
    context.lineTo(right, down);
  }
  context.textAlign = "center";
  let taken = 0; // a label that would run into the last one is left out
  for (const { value, label } of (xAxis.ticks ?? ticksOf)(x, Math.max(5, width / 80), xAxis.finest)) {
    const across = Math.round(toPixels([value, y[0]])[0]) + 0.5;
    const half = context.measureText(label).width / 2;
    if (across - half > taken && across + half < canvas.clientWidth) {
      context.fillText(label, across, bottom + 14);
      taken = across + half + 10;
    }
    context.moveTo(across, top);
    context.lineTo(across, bottom);
  }
  context.stroke();
  context.fillStyle = colours.ink;
  context.fillText(shortened(context, xAxis.title, width), left + width / 2, bottom + 35);
  context.save();
  context.rotate(-Math.PI / 2);
  context.fillText(shortened(context, yAxis.title, height), -(top + height / 2), 10);
  context.restore();
  context.beginPath();
  context.rect(left, top, width, height);
  context.clip();
  return { context, x, y, left, right, top, bottom, toPixels, fromPixels };
}

export function paint({ context }, { fill, stroke, width = 1, dash = [], alpha = 1 }) {
  Object.assign(context, { fillStyle: fill, strokeStyle: stroke, lineWidth: width, globalAlpha: alpha });
  context.setLineDash(dash);
  if (fill) context.fill();
  if (stroke) context.stroke();
  context.globalAlpha = 1;
}

export function drawLine(plot, points, style) {
  plot.context.beginPath();
  for (const point of points) plot.context.lineTo(...plot.toPixels(point));
  paint(plot, style);
}

export function drawDots(plot, points, radius, style) {
  for (const point of points) {
    plot.context.beginPath();
    plot.context.arc(...plot.toPixels(point), radius, 0, 2 * Math.PI);
    paint(plot, style);
  }
}

/** Text with a white edge, so many pixels below a point, moved inside the plot if need be. */
export function drawLabel(plot, point, text, colour, drop) {
  const { context } = plot;
  const half = context.measureText(text).width / 2 + 6;
  const [across, down] = plot.toPixels(point);
  const at = [
    clamp(across, [plot.left + half, plot.right - half]),
    clamp(down + drop, [plot.top + 12, plot.bottom - 7]),
  ];
  Object.assign(context, { fillStyle: colour, strokeStyle: "white", lineWidth: 4 });
  context.setLineDash([]);
  context.strokeText(text, ...at);
  context.fillText(text, ...at);
}

/** An arrow in a direction given in the data's coordinates. Near its goal it is shorter, so as not to seem to pass it. */
export function drawArrow(plot, from, [alongX, alongY], goal) {
  const { context, x, y } = plot;
  const [start, end] = [from, goal].map(plot.toPixels);
  const tip = clamp(Math.hypot(end[0] - start[0], end[1] - start[1]) - 8, [22, 53]);
  const angle = Math.atan2(
    (-alongY / (y[1] - y[0])) * (plot.bottom - plot.top),
    (alongX / (x[1] - x[0])) * (plot.right - plot.left),
  );
  context.save();
  context.translate(...start);
  context.rotate(angle);
  context.beginPath();
  const outline = [
    [0, 1.5],
    [tip - 12, 1.5],
    [tip - 12, 6],
    [tip, 0],
    [tip - 12, -6],
    [tip - 12, -1.5],
    [0, -1.5],
  ];
  for (const corner of outline) context.lineTo(...corner);
  paint(plot, { fill: colours.ink });
  context.restore();
}

/** A run's path through some plot, ending at the current point. */
export function drawPath(plot, points) {
  drawLine(plot, points, { stroke: colours.line, width: 2 });
  // Steps are marked until they run together: a smear of dots would look like part of the path.
  const pixels = points.slice(0, MOST_MARKED).map(plot.toPixels);
  const apart = ([across, down], index) => Math.hypot(across - pixels[index][0], down - pixels[index][1]) > 5;
  const crowded = pixels.slice(1).findIndex((point, index) => !apart(point, index));
  drawDots(plot, points.slice(0, crowded < 0 ? MOST_MARKED : crowded + 1), 3, { fill: colours.line });
  drawDots(plot, points.slice(-1), 8, { fill: colours.line, stroke: "white", width: 2.5 });
}
