// The polynomials of the second view. Python fitted them all, so here they are only looked up.
// A choice is { degree, penalty, rows }: the place of each slider among its settings.

export const SLIDERS = ["degree", "penalty", "rows"];
const NEARLY = 1.05; // an error within this factor of the lowest is as good

export const lastOf = (fits, slider) => fits.settings[slider].length - 1;

/** Its errors on the training and the held-out rows, and its coefficients. */
export function fitAt(fits, { degree, penalty, rows }) {
  const [training, heldOut, ...coefficients] = fits.table[rows][degree][penalty];
  return { training, heldOut, coefficients };
}

/** The coefficients are for the powers of the standardised feature, and give the height above `level`. */
export function curveAt({ centre, unit, level }, { coefficients }, x) {
  return level + coefficients.reduceRight((sum, coefficient) => (sum * (x - centre)) / unit + coefficient, 0);
}

/** Every choice that differs from this one only in these sliders. */
export function along(fits, choice, ...sliders) {
  const varied = (choices, slider) =>
    choices.flatMap((each) => fits.settings[slider].map((_, place) => ({ ...each, [slider]: place })));
  return sliders.reduce(varied, [choice]);
}

export function bestOf(fits, choices) {
  return choices.reduce((best, each) => (fitAt(fits, each).heldOut < fitAt(fits, best).heldOut ? each : best));
}

/** A straight line through some of the rows, which leaves every slider somewhere to go. */
export function firstChoice(fits) {
  const enough = fits.settings.rows.findIndex((count) => count >= 15);
  return {
    degree: 0,
    penalty: 0,
    rows: Math.max(0, Math.min(enough < 0 ? Infinity : enough, lastOf(fits, "rows") - 1)),
  };
}

/** Against the best that these rows allow: "good", or a curve that follows them too closely, or not closely enough. */
export function judged(fits, choice) {
  const [fit, best] = [choice, bestOf(fits, along(fits, choice, "degree", "penalty"))].map((at) => fitAt(fits, at));
  if (fit.heldOut <= NEARLY * best.heldOut + fits.negligible) return "good";
  return fit.training < best.training ? "overfit" : "underfit";
}
