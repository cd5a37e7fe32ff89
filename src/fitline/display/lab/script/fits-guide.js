// The second view's challenges, with goals worked out from this data. One that the data cannot set is left out.
import { showChallenges } from "./challenges.js";
import { along, bestOf, firstChoice, fitAt, judged, lastOf, SLIDERS } from "./fits.js";
import { state } from "./state.js";
import { counted, figure } from "./text.js";

/** To lower the held-out error with one slider, from a given start. */
function tuning(fits, from, slider, within) {
  const lowest = fitAt(fits, bestOf(fits, along(fits, from, slider))).heldOut;
  const goal = Number((within * lowest + fits.negligible).toPrecision(4));
  // Where this slider cannot bring the curve anywhere near a straight line's error, there is nothing to learn from it.
  const isCure = lowest <= 2 * fitAt(fits, { ...from, degree: 0 }).heldOut + fits.negligible;
  const keepsTheRest = (choice) => SLIDERS.every((name) => name === slider || choice[name] === from[name]);
  return {
    from,
    slider,
    goal: figure(goal),
    isMet: (choice) => isCure && keepsTheRest(choice) && fitAt(fits, choice).heldOut < goal,
  };
}

function fitChallenges(fits) {
  const first = firstChoice(fits);
  const wiggly = { ...first, degree: lastOf(fits, "degree") };
  const [degree, few] = [fits.settings.degree.at(-1), counted(fits.settings.rows[first.rows], "row")];
  const ends = [first, wiggly].map((choice) => ({ ...choice, rows: lastOf(fits, "rows") }));
  const worseEnd = ends.find((end) => end !== bestOf(fits, ends));
  const byDegree = tuning(fits, worseEnd, "degree", 1.01);
  const byPenalty = tuning(fits, wiggly, "penalty", 1.1);
  const byRows = tuning(fits, wiggly, "rows", 1.1);
  const challenges = [
    {
      title: "Overfit.",
      task: "Make the held-out error more than five times the training error.",
      lesson: "A curve that is free to follow its own rows learns their noise.",
      from: first,
      slider: "degree",
      isMet(choice) {
        const { training, heldOut } = fitAt(fits, choice);
        return heldOut > 5 * training + fits.negligible && judged(fits, choice) === "overfit";
      },
    },
    {
      ...byDegree,
      title: "Choose the degree.",
      task: `With all the rows and no penalty, get the held-out error below ${byDegree.goal}.`,
      lesson: "The training error never rises with the degree, so only held-out rows can choose it.",
    },
    {
      ...byPenalty,
      title: "Tame it with a penalty.",
      task: `At degree ${degree} on ${few}, get the held-out error below ${byPenalty.goal}.`,
      lesson: "A penalty gives up a little on the training rows, to do better on new ones.",
    },
    {
      ...byRows,
      title: "Tame it with more rows.",
      task: `At degree ${degree} with no penalty, get the held-out error below ${byRows.goal}.`,
      lesson: "More rows leave a curve less room to follow the noise.",
    },
  ];
  return challenges
    .filter(({ isMet, from }) => !isMet(first) && !isMet(from) && along(fits, first, ...SLIDERS).some(isMet))
    .map((each) => ({ ...each, setUp: () => Object.assign(state, { choice: each.from, slider: each.slider }) }));
}

const fitGuides = new Map(); // by feature, so that what was done stays done

export function showFitGuide() {
  const { feature, choice } = state;
  if (!fitGuides.has(feature)) fitGuides.set(feature, fitChallenges(feature.fits));
  for (const challenge of fitGuides.get(feature)) challenge.done ||= challenge.isMet(choice);
  showChallenges("fit-guide", "fit-progress", fitGuides.get(feature));
}
