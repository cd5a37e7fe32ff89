// Numbers as text, and text into the page. Column names reach the page only as text, through `write` or a canvas.

export const element = (id) => document.getElementById(id);

export function write(target, text) {
  const node = typeof target === "string" ? element(target) : target;
  if (node.textContent !== text) node.textContent = text; // a screen reader repeats a live region that is rewritten
}

const formats = new Map(); // making one takes far longer than using it

export function figure(value, digits = 5) {
  const size = Math.abs(value);
  const scientific = size !== 0 && (size < 1e-4 || size >= 10 ** Math.max(7, digits));
  const key = `${digits} ${scientific}`;
  if (!formats.has(key)) {
    const notation = scientific ? "scientific" : "standard";
    formats.set(key, new Intl.NumberFormat("en-US", { notation, maximumSignificantDigits: Math.min(digits, 17) }));
  }
  return formats
    .get(key)
    .format(value || 0)
    .replace("E", "e")
    .replaceAll("-", "−");
}

/** The digits that it takes to show a difference of `detail` in a number of this size. */
export function digitsFor(size, detail) {
  return 1 + Math.max(0, Math.floor(Math.log10(Math.abs(size) / detail)));
}

export function counted(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The parameters of the standardised feature are other numbers, so they get another letter. */
export function symbolsOf({ standardize }) {
  return standardize ? ["w₀", "w₁"] : ["θ₀", "θ₁"];
}

export function parameterNames(problem) {
  const [intercept, slope] = symbolsOf(problem);
  return [`Intercept ${intercept}`, `Slope ${slope}`];
}
