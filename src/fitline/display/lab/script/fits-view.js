// The second view: a polynomial through some of the rows, and its error on those and on rows that it never saw.
import { featureAxis } from "./calendar.js";
import { along, bestOf, curveAt, fitAt, judged, lastOf, SLIDERS } from "./fits.js";
import { showFitGuide } from "./fits-guide.js";
import { showCommand } from "./frame.js";
import { mayBeScrolling } from "./gestures.js";
import { colours, drawDots, drawLabel, drawLine, evenly, openPlot, spanOf } from "./plot.js";
import { data, state } from "./state.js";
import { counted, element, figure, write } from "./text.js";

const TITLES = { degree: "Degree", penalty: "Penalty λ", rows: "Training rows" };
const TRAINING = { fill: colours.data };
const HELD_OUT = { fill: "white", stroke: colours.ink, width: 1.5 };
const VERDICTS = { good: "A good fit.", overfit: "Overfit.", underfit: "Underfit." };

const settingText = (fits, slider, place) => figure(fits.settings[slider][place]);

/** `on` ties an action to an event. */
export function wireFits(on) {
  for (const slider of SLIDERS) {
    on(element(`${slider}-slider`), "input", ({ target }) => {
      if (!mayBeScrolling())
        Object.assign(state, { slider, choice: { ...state.choice, [slider]: target.valueAsNumber } });
    });
  }
  on(element("against"), "change", ({ target }) => Object.assign(state, { slider: target.value }));
}

function adviceFor(fits, choice) {
  const outcome = judged(fits, choice);
  if (outcome === "good") return "On these training rows, no degree or penalty does much better on the held-out ones.";
  const best = figure(fitAt(fits, bestOf(fits, along(fits, choice, "degree", "penalty"))).heldOut, 4);
  const [fault, cure] =
    outcome === "overfit"
      ? ["follows its own rows too closely", "stiffer"]
      : ["is too stiff to follow its own rows", "freer"];
  return `The curve ${fault}. A ${cure} one gets the held-out error down to ${best}.`;
}

export function showFits() {
  const { feature, choice, slider } = state;
  const { fits } = feature;
  for (const id of ["fit-readouts", "fit-panels"]) element(id).hidden = !fits;
  write("no-fits", fits ? "" : feature.whyNoFits);
  showCommand(feature.curvesCommand);
  if (!fits) return;
  for (const name of SLIDERS) {
    const text = settingText(fits, name, choice[name]);
    Object.assign(element(`${name}-slider`), { max: lastOf(fits, name), value: choice[name], ariaValueText: text });
    write(name, text);
  }
  element("against").value = slider;
  const fit = fitAt(fits, choice);
  const shown = (error) => figure(error < fits.negligible ? 0 : error, 4);
  write("training-error", shown(fit.training));
  write("held-out-error", shown(fit.heldOut));
  write("fit-verdict", VERDICTS[judged(fits, choice)]);
  element("fit-verdict").className = judged(fits, choice);
  write("fit-advice", adviceFor(fits, choice));
  const [used, aside] = [fits.settings.rows[choice.rows], fits.heldOut.length].map((count) => counted(count, "row"));
  write("polynomial-caption", `The curve is fitted to the ${used} in blue. It never sees the ${aside} drawn as rings.`);
  showFitGuide();
}

function drawPolynomial({ feature, choice }) {
  const { fits } = feature;
  const points = [...fits.training, ...fits.heldOut];
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const yAxis = { range: spanOf(ys, 0.2), title: data.target };
  const plot = openPlot(element("polynomial-view"), featureAxis(feature, spanOf(xs)), yAxis);
  const radius = points.length > 200 ? 3 : 4;
  drawDots(plot, fits.heldOut, radius, { ...HELD_OUT, alpha: 0.55 });
  drawDots(plot, fits.training.slice(0, fits.settings.rows[choice.rows]), radius + 0.5, TRAINING);
  const fit = fitAt(fits, choice);
  const curve = evenly(plot.x, 400).map((x) => [x, curveAt(fits, fit, x)]);
  drawLine(plot, curve, { stroke: colours.line, width: 3 });
}

function drawBothErrors({ feature: { fits }, choice, slider }) {
  const errors = along(fits, choice, slider).map((each) => fitAt(fits, each));
  const heldOut = errors.map((fit) => fit.heldOut);
  // An overfit's error can be thousands of times the rest, and would flatten them.
  const top = Math.max(Math.min(Math.max(...heldOut), 4 * Math.min(...heldOut)), ...errors.map((fit) => fit.training));
  const ticks = () => errors.map((_, place) => ({ value: place, label: settingText(fits, slider, place) }));
  const xAxis = { range: spanOf([0, errors.length - 1]), title: TITLES[slider], ticks };
  const plot = openPlot(element("errors-view"), xAxis, { range: spanOf([0, top], 0.08), title: "Error (RMSE)" });
  const here = choice[slider];
  const upright = plot.y.map((y) => [here, y]);
  drawLine(plot, upright, { stroke: colours.line, width: 2 });
  for (const [key, name, colour, marks, dash, drop] of [
    ["training", "training", colours.data, TRAINING, [], 18],
    ["heldOut", "held out", colours.ink, HELD_OUT, [6, 4], -18],
  ]) {
    const points = errors.map((fit, place) => [place, fit[key]]);
    drawLine(plot, points, { stroke: colour, width: 2, dash });
    drawDots(plot, points, 4, marks);
    drawLabel(plot, points[here], points[here][1] > plot.y[1] ? `↑ ${name}` : name, colour, drop);
  }
}

export function drawFits() {
  if (element("polynomial-view").clientWidth > 0) for (const draw of [drawPolynomial, drawBothErrors]) draw(state);
}
