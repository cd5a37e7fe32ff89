// What both views share: the heading, the choice of feature and of view, and the command at the foot.
import { data, state, study } from "./state.js";
import { counted, element, write } from "./text.js";

const VIEWS = ["descent", "overfitting"];

let copied = null; // the command that was last copied

function copyCommand() {
  getSelection().selectAllChildren(element("command"));
  // The newer clipboard API is closed to a notebook's sandboxed frame.
  if (document.execCommand("copy")) copied = element("command").textContent;
}

export function showCommand(command) {
  write("command", command);
  write("copy", command === copied ? "Copied" : "Copy");
}

/** `on` ties an action to an event. */
export function wireFrame(on) {
  element("feature").append(...data.features.map(({ name }) => new Option(name)));
  on(element("feature"), "change", ({ target }) => {
    element("predict").value = "";
    study(data.features[target.selectedIndex]);
  });
  for (const view of VIEWS) on(element(`open-${view}`), "click", () => Object.assign(state, { view, activity: null }));
  on(element("copy"), "click", copyCommand);
}

function contentsOf({ feature, points, view }) {
  const held = points.length < feature.rows ? `a sample of ${counted(points.length, "row")}` : "every row";
  return [
    ...(data.standIn ? [`Save the data as ${data.standIn} to run this.`] : []),
    view === "descent"
      ? `J is exact for all ${counted(feature.rows, "row")}.`
      : "The command tries each degree on all the rows, by cross-validation.",
    `This file contains ${held} of the data: share it as you would the data.`,
  ].join(" ");
}

export function showFrame() {
  const { feature } = state;
  const several = data.features.length > 1;
  document.title = `${data.target} against ${feature.name} · fitline lab`;
  write("source", `${data.source} · ${counted(feature.rows, "row")}`);
  write("heading", `${data.target} against${several ? "" : ` ${feature.name}`}`);
  Object.assign(element("feature"), { hidden: !several, selectedIndex: data.features.indexOf(feature) });
  const notes = [
    ...(several ? [`The lab fits ${feature.name} alone, leaving the other features out.`] : []),
    ...(feature.kind === "date" ? [`In the line, ${feature.name} counts days since 1970-01-01.`] : []),
  ];
  write("alone", notes.join(" "));
  write("contents", contentsOf(state));
  for (const view of VIEWS) {
    element(view).hidden = view !== state.view;
    element(`open-${view}`).ariaPressed = view === state.view;
  }
}
