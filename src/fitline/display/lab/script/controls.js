// The buttons, fields and sliders: what each does, and what each shows.
import { stableBelow } from "./cost.js";
import { mayBeScrolling } from "./gestures.js";
import { between } from "./plot.js";
import { isUnstable } from "./run.js";
import {
  canStep,
  firstLine,
  place,
  placePoint,
  playOrPause,
  reset,
  state,
  sweepGrid,
  switchMode,
  takeSteps,
  tune,
} from "./state.js";
import { element, figure, parameterNames, write } from "./text.js";

const RATE_DECADES = [-3, 1]; // the slider's ends, in powers of ten from the limit without momentum

let surfaceWanted = false;

const rateAt = (share) => stableBelow(state.problem, 0) * 10 ** between(RATE_DECADES, share);

function shareOfRate(rate) {
  const [low, high] = RATE_DECADES;
  return (Math.log10(rate / stableBelow(state.problem, 0)) - low) / (high - low);
}

/** On the way to 1e-7 the box holds 1. So while descent plays, a setting that would diverge waits for Enter. */
function typeSetting(name, value, isFinal) {
  const typed = { ...state.run, [name]: value };
  if (typed.rate <= 0 || value === state.run[name]) return;
  if (isFinal || !state.activity || !isUnstable(typed)) tune({ [name]: value });
}

function runSteps() {
  if (element("count").reportValidity() && canStep()) takeSteps(element("count").valueAsNumber);
}

/** `on` ties an action to an event. */
export function wireControls(on) {
  const onNumber = (id, action, type = "input") =>
    on(element(id), type, ({ target }) => {
      if (target.validity.valid && !mayBeScrolling()) action(target.valueAsNumber);
    });
  const clicks = {
    play: playOrPause,
    step: () => takeSteps(1),
    "ten-steps": () => takeSteps(10),
    run: runSteps,
    reset,
    "start-over": () => place(firstLine(state)),
    exact: () => place(state.problem.toData(state.problem.best)),
    sweep: sweepGrid,
    "open-surface": () => {
      surfaceWanted = !surfaceWanted;
    },
  };
  for (const [id, action] of Object.entries(clicks)) on(element(id), "click", action);

  on(element("count"), "keydown", ({ key }) => key === "Enter" && runSteps());
  for (const name of ["rate", "momentum"]) {
    onNumber(name, (value) => typeSetting(name, value, false));
    onNumber(name, (value) => typeSetting(name, value, true), "change");
  }
  onNumber("rate-slider", (share) => tune({ rate: Number(rateAt(share).toPrecision(3)) }));
  onNumber("momentum-slider", (momentum) => tune({ momentum }));
  for (const index of [0, 1]) {
    const set = (value) => placePoint(state.run.now.theta.with(index, value));
    onNumber(`theta${index}`, set);
    onNumber(`theta${index}-slider`, (share) => set(state.problem.best[index] + share * state.reach[index]));
  }
  for (const id of ["origin", "standardize"])
    on(element(id), "change", ({ target }) => switchMode({ [id]: target.checked }));
  for (const id of ["errors", "predict", "logarithmic"]) on(element(id), "input");
  for (const id of ["rate", "momentum", "theta0", "theta1"]) on(element(id), "blur"); // drops what was not accepted
}

/** A field and its slider. The one being typed in is left alone. */
function showField(id, value, share) {
  if (element(id) !== document.activeElement) element(id).value = Number(value.toPrecision(6));
  Object.assign(element(`${id}-slider`), { value: share, ariaValueText: figure(value) });
}

export function showControls() {
  const { problem, run, reach, activity } = state;
  const limit = stableBelow(problem, run.momentum);
  showField("rate", run.rate, shareOfRate(run.rate));
  showField("momentum", run.momentum, run.momentum);
  element("rate-track").style.setProperty("--limit", `${100 * shareOfRate(limit)}%`);
  write("limit", `stable below ${figure(limit, 4)}`);
  run.now.theta.forEach((value, index) => {
    write(`theta${index}-name`, parameterNames(problem)[index]);
    showField(`theta${index}`, value, (value - problem.best[index]) / reach[index]);
  });
  for (const id of ["theta0", "theta0-slider"]) element(id).disabled = problem.origin;
  for (const id of ["origin", "standardize"]) element(id).checked = problem[id];
  for (const id of ["play", "step", "ten-steps", "run"]) element(id).disabled = !canStep();
  element("predict").type = state.feature.kind === "date" ? "date" : "number";
  write("play", activity ? "Pause" : "Play");
  element("sweep").hidden = !problem.origin;
  Object.assign(element("open-surface"), { hidden: problem.origin, ariaExpanded: surfaceWanted });
  element("surface-card").hidden = problem.origin || !surfaceWanted;
}
