// The cost as a surface. Plotly takes a second to start, so its script stays inert text until this view is opened.
import { gap } from "./cost.js";
import { around, clamp, colours, evenly, ticksOf } from "./plot.js";
import { pathOf } from "./run.js";
import { state } from "./state.js";
import { element, symbolsOf, write } from "./text.js";

const PAUSE = 80; // milliseconds between redraws, left to the other views
const eye = { turn: -0.6, tilt: 0.6 };
let surfaceTimer = null;

function loadPlotly() {
  if (window.Plotly) return true;
  if (!document.createElement("canvas").getContext("webgl")) return false;
  const script = document.createElement("script");
  script.textContent = element("plotly-source").textContent;
  document.head.append(script);
  return true;
}

/** WebGL has seven digits, so everything is drawn in a unit box, and only the labels are in real units. */
function boxAxis(title, [low, high]) {
  const ticks = ticksOf([low, high], 4);
  return {
    title: { text: title }, // never a column's name: plotly reads markup in its labels
    range: [0, 1.02],
    tickvals: ticks.map(({ value }) => (value - low) / (high - low)),
    ticktext: ticks.map(({ label }) => label),
    gridcolor: colours.rule,
    zeroline: false,
    showspikes: false,
  };
}

function surfaceFigure() {
  const { problem, reach, run } = state;
  const ranges = problem.best.map((centre, index) =>
    around(centre, problem.standardize ? Math.max(...reach) : reach[index]),
  );
  const highest = Math.max(...ranges[0].map((intercept) => gap(problem, [intercept, ranges[1][1]])));
  const [intercepts, slopes, shares] = [...ranges, [0, 1]].map((range) => evenly(range, 41));
  const marks = (thetas, style) => {
    const [x, y] = ranges.map(([low, high], index) => thetas.map((theta) => (theta[index] - low) / (high - low)));
    return { type: "scatter3d", x, y, z: thetas.map((theta) => gap(problem, theta) / highest + 0.03), ...style };
  };
  const [interceptSymbol, slopeSymbol] = symbolsOf(problem);
  const { clientWidth: width, clientHeight: height } = element("surface");
  const distance = 2.15 * Math.max(1, (1.15 * height) / width);
  const [outward, upward] = [distance * Math.cos(eye.tilt), distance * Math.sin(eye.tilt)];
  return {
    data: [
      {
        type: "surface",
        x: shares,
        y: shares,
        z: slopes.map((slope) => intercepts.map((intercept) => gap(problem, [intercept, slope]) / highest)),
        colorscale: [
          [0, "#4b9bd3"],
          [0.15, "#a3cbe8"],
          [1, "#e9f2f9"],
        ],
        contours: { z: { show: true, start: 0.02, end: 1, size: 0.08, color: colours.data } },
        lighting: { ambient: 0.9, diffuse: 0.2, specular: 0 },
        showscale: false,
      },
      marks([problem.best], { mode: "markers", marker: { color: colours.ink, size: 4 } }),
      marks(
        pathOf(run).map(({ theta }) => theta),
        { mode: "lines", line: { color: colours.line, width: 6 } },
      ),
      marks([run.now.theta], { mode: "markers", marker: { color: colours.line, size: 7 } }),
    ],
    layout: {
      width,
      height,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      font: { color: colours.muted },
      showlegend: false,
      scene: {
        xaxis: boxAxis(interceptSymbol, ranges[0]),
        yaxis: boxAxis(slopeSymbol, ranges[1]),
        zaxis: boxAxis("J", [problem.bestCost, problem.bestCost + highest]),
        aspectratio: { x: 1, y: 1, z: 0.7 },
        camera: {
          eye: { x: outward * Math.cos(eye.turn), y: outward * Math.sin(eye.turn), z: upward },
          center: { x: 0, y: 0, z: -0.15 },
        },
        hovermode: false,
      },
    },
    config: { displayModeBar: false },
  };
}

export function drawSurface() {
  if (surfaceTimer !== null || element("surface-card").hidden) return;
  surfaceTimer = setTimeout(() => {
    surfaceTimer = null;
    if (element("surface-card").hidden) return;
    const loaded = loadPlotly();
    const missing = "This view needs WebGL, which this browser does not offer. Everything else works without it.";
    write("surface-caption", loaded ? "The height is J. Drag to turn the surface." : missing);
    if (loaded) window.Plotly.react(element("surface"), surfaceFigure());
  }, PAUSE);
}

// The camera is kept here, not by plotly, which has no keys for it and drops a turn in progress at each redraw.
function look(turn, tilt) {
  Object.assign(eye, { turn, tilt: clamp(tilt, [0, 1.5]) });
}

export function grabSurface([across, down]) {
  const { turn, tilt } = eye;
  return (moved) => look(turn - (moved[0] - across) / 120, tilt + (moved[1] - down) / 120);
}

export function nudgeSurface([rightward, upward]) {
  look(eye.turn - rightward / 6, eye.tilt - upward / 10);
}
