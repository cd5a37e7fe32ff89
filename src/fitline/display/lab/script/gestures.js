// Mouse, finger and arrow keys. A finger also scrolls the page, and a swipe that is meant to scroll must move nothing.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const SLACK = 4; // pixels that a finger moves before its direction is known

export const FINGER = 24; // pixels within which a finger is on a mark

let swipe = null; // { from, sideways } while a finger is down

/** Browsers move a slider as soon as a finger lands on it, before they know that it has come to scroll. */
export const mayBeScrolling = () => swipe !== null && !swipe.sideways;

export function watchGestures() {
  const listen = (type, action) => document.addEventListener(type, action, { capture: true, passive: true });
  listen("touchstart", ({ touches: [finger] }) => {
    swipe = { from: [finger.screenX, finger.screenY], sideways: null };
  });
  listen("touchmove", ({ touches: [finger] }) => {
    if (swipe === null) return;
    const [across, down] = [finger.screenX - swipe.from[0], finger.screenY - swipe.from[1]].map(Math.abs);
    if (Math.max(across, down) > SLACK) swipe.sideways ??= across > down;
  });
  for (const type of ["touchend", "touchcancel"]) {
    listen(type, ({ touches }) => {
      if (touches.length === 0) swipe = null;
    });
  }
  // A finger does not take the focus from a box, and a box that has the focus is not rewritten.
  listen("pointerdown", ({ target }) => {
    const box = document.activeElement;
    if (box !== target && box.matches('input[type="number"]')) box.blur();
  });
}

/**
 * `grab` gets the first position, and returns what to do with each one. A finger grabs only where `isNear` says; in a
 * view without that, it grabs anywhere, and a swipe up or down scrolls.
 */
export function makeDraggable(on, view, { grab, nudge, isNear }) {
  let follow = null;
  const position = ({ clientX, clientY }) => {
    const { left, top } = view.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  on(view, "pointerdown", (event) => {
    const byFinger = event.pointerType !== "mouse";
    follow = null;
    if (event.button !== 0 || (byFinger && isNear && !isNear(position(event)))) return;
    view.setPointerCapture(event.pointerId);
    follow = grab(position(event));
    if (!byFinger) follow(position(event));
  });
  on(view, "pointermove", (event) => {
    if (follow === null || !view.hasPointerCapture(event.pointerId)) return false;
    follow(position(event));
  });
  view.addEventListener("touchstart", (event) => follow && isNear && event.preventDefault(), { passive: false });
  on(view, "keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    nudge(ARROWS[event.key]);
  });
}
