// Every event changes the state, and then everything is drawn again from it, so the views cannot disagree.
import { showControls, wireControls } from "./controls.js";
import { drawCost, grabPoint, nudgePoint } from "./cost-view.js";
import { drawCurve } from "./curve-view.js";
import { drawData, grabLine, nudgeLine } from "./data-view.js";
import { showGuide, wireGuide } from "./guide.js";
import { showReadouts } from "./readouts.js";
import { data, state, study } from "./state.js";
import { drawSurface, grabSurface, nudgeSurface } from "./surface-view.js";
import { element } from "./text.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const LONGEST_FRAME = 0.1; // seconds; a hidden tab must not save up its steps

let nextFrame = null;

function render() {
  showControls();
  showReadouts();
  showGuide();
  if (element("data-view").clientWidth > 0) {
    for (const draw of [drawData, drawCost, drawCurve, drawSurface]) draw(); // a notebook may have hidden the page
  }
  if (state.activity && nextFrame === null) requestTick(performance.now());
}

function requestTick(since) {
  nextFrame = requestAnimationFrame(() => {
    const now = performance.now();
    if (!state.activity?.(Math.min((now - since) / 1000, LONGEST_FRAME))) state.activity = null;
    nextFrame = null;
    if (state.activity) requestTick(now);
    render();
  });
}

function on(target, type, action) {
  target.addEventListener(type, (event) => {
    action?.(event);
    render();
  });
}

/** By mouse, finger or arrow keys. `grab` gets the first position, and returns what to do with each one. */
function makeDraggable(view, grab, nudge) {
  let follow = null;
  const position = ({ clientX, clientY }) => {
    const { left, top } = view.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  on(view, "pointerdown", (event) => {
    if (event.button !== 0) return;
    view.setPointerCapture(event.pointerId);
    follow = grab(position(event));
    follow(position(event));
  });
  view.addEventListener("pointermove", (event) => {
    if (!view.hasPointerCapture(event.pointerId)) return;
    follow?.(position(event));
    render();
  });
  // Otherwise Chromium takes a quick drag for a fling, and spends the next tap on stopping it.
  view.addEventListener("touchmove", (event) => event.preventDefault());
  on(view, "keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    nudge(ARROWS[event.key]);
  });
}

study(data.features[0]);
wireControls(on);
wireGuide(on);
makeDraggable(element("data-view"), grabLine, nudgeLine);
makeDraggable(element("cost-view"), grabPoint, nudgePoint);
makeDraggable(element("surface-view"), grabSurface, nudgeSurface);
render();
const resizing = new ResizeObserver(() => requestAnimationFrame(render));
for (const plot of document.querySelectorAll(".plot")) resizing.observe(plot);
