// A feature may be a date, which is held as days since 1970, or a year. Both are written as people write them.
import { ticksOf } from "./plot.js";
import { figure } from "./text.js";

const DAY = 86_400_000; // milliseconds
const MONTH = 30.44; // days

const isoOf = (days) => new Date(Math.round(days * DAY)).toISOString();

/** One of the feature's values. */
export function valueText({ kind }, value, digits) {
  if (kind === "date") return isoOf(value).slice(0, 16).replace("T00:00", "").replace("T", " ");
  return kind === "year" ? figure(value, digits).replace(",", "") : figure(value, digits);
}

function dateTicks([low, high], count) {
  const apart = (high - low) / count;
  if (apart < 0.6 * MONTH) {
    const ticks = ticksOf([low, high], count / 1.5, apart > 0.3 ? 1 : 0);
    return ticks.map(({ value }) => ({ value, label: valueText({ kind: "date" }, value) }));
  }
  const years = ticksOf([low / MONTH / 12, high / MONTH / 12], count, 1);
  const months = [1, 2, 3, 6].find((step) => step * MONTH >= apart);
  const spacing = months ?? 12 * (years.length > 1 ? years[1].value - years[0].value : 1);
  const ticks = [];
  for (let month = spacing * Math.floor((1970 * 12 + low / MONTH) / spacing); ; month += spacing) {
    const value = new Date(0).setUTCFullYear(0, month) / DAY;
    if (value > high) return ticks;
    if (value >= low) ticks.push({ value, label: isoOf(value).slice(0, months ? 7 : 4) });
  }
}

function yearTicks(range, count) {
  return ticksOf(range, count).map(({ value, label }) => ({ value, label: label.replace(",", "") }));
}

export function featureAxis({ name, kind }, range) {
  return { range, title: name, ticks: { date: dateTicks, year: yearTicks }[kind] };
}

/** What a box for one of the feature's values holds, or NaN. */
export function valueIn(box) {
  return box.type === "date" ? box.valueAsNumber / DAY : box.valueAsNumber;
}
