// Every event changes the state, and then everything is drawn again from it, so the views cannot disagree.
import { wireChallenges } from "./challenges.js";
import { showControls, wireControls } from "./controls.js";
import { drawCost, grabPoint, isNearPoint, nudgePoint } from "./cost-view.js";
import { drawCurve } from "./curve-view.js";
import { drawData, grabLine, isNearLine, nudgeLine } from "./data-view.js";
import { drawFits, showFits, wireFits } from "./fits-view.js";
import { showFrame, wireFrame } from "./frame.js";
import { makeDraggable, watchGestures } from "./gestures.js";
import { showGuide } from "./guide.js";
import { showReadouts } from "./readouts.js";
import { data, state, study } from "./state.js";
import { drawSurface, grabSurface, nudgeSurface } from "./surface-view.js";
import { element } from "./text.js";

const LONGEST_FRAME = 0.1; // seconds; a hidden tab must not save up its steps

let nextFrame = null;

function render() {
  showFrame();
  if (state.view === "overfitting") {
    showFits();
    drawFits();
    return;
  }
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

/** An action returns false when it has changed nothing. */
function on(target, type, action) {
  target.addEventListener(type, (event) => {
    if (action?.(event) !== false) render();
  });
}

study(data.features[0]);
watchGestures();
for (const wire of [wireFrame, wireControls, wireFits]) wire(on);
for (const list of ["guide", "fit-guide"]) wireChallenges(on, list);
makeDraggable(on, element("data-view"), { grab: grabLine, nudge: nudgeLine, isNear: isNearLine });
makeDraggable(on, element("cost-view"), { grab: grabPoint, nudge: nudgePoint, isNear: isNearPoint });
makeDraggable(on, element("surface-view"), { grab: grabSurface, nudge: nudgeSurface });
render();
on(window, "pageshow"); // after Back, a browser refills the controls with what they held before
const resizing = new ResizeObserver(() => requestAnimationFrame(render));
for (const plot of document.querySelectorAll(".plot")) resizing.observe(plot);
