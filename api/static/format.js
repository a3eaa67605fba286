// Numbers, times and specs as people read them.

const LARGE = new Intl.NumberFormat("en", { notation: "compact", compactDisplay: "long", maximumSignificantDigits: 3 });
const LINE = 100;
const SIGNS = { "<": "lt", "<=": "le", ">": "gt", ">=": "ge", "!=": "ne" };

export const count = (value) => (value < 1e6 ? value.toLocaleString("en") : LARGE.format(value));
export const percent = ({ fraction }) => `${Math.floor(100 * fraction)}%`;
export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const nameOf = (experiment) => experiment.name || "Untitled experiment";

/** Such as `Sure-things-e0123456789ab-curves-regret.png`. */
export function fileName({ name, id }, parts, suffix) {
  const words = [name?.slice(0, 40), id, ...parts].filter(Boolean).join("-");
  const spelt = words.replace(/[<>!]=?/g, (sign) => `-${SIGNS[sign] ?? ""}-`);
  return `${spelt
    .match(/[\p{L}\p{N}_]+(\.\d+)?/gu)
    .join("-")
    .slice(0, 150)}.${suffix}`;
}

/** To the place of its standard error's second digit or, if it has none, to six digits. */
export function measured(value, error) {
  const digits = error ? Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(error)) + 2 : 6;
  const significant = Math.min(Math.max(digits, 1), 15);
  const size = Math.abs(value);
  if (size && (size < 1e-5 || size >= 1e15)) return value.toExponential(significant - 1);
  const least = error && value ? { minimumSignificantDigits: significant } : {};
  const wholes = { maximumFractionDigits: 0, roundingPriority: "morePrecision" };
  return value.toLocaleString("en", { maximumSignificantDigits: significant, ...least, ...wholes });
}

function inUnits(value, units) {
  const [size, unit] = units.findLast(([size]) => value >= size) ?? units[0];
  return `${Number((value / size).toPrecision(value < 100 * size ? 2 : 3))} ${unit}`;
}

export const bytes = (value) =>
  inUnits(value, [
    [1, "bytes"],
    [1e3, "kB"],
    [1e6, "MB"],
    [1e9, "GB"],
  ]);
export const duration = (seconds) =>
  inUnits(seconds, [
    [1, "s"],
    [60, "min"],
    [3600, "h"],
    [86400, "days"],
  ]);

/** JSON in which whatever fits on one line stays on one line. */
export function specText(value, indent = "") {
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const isList = Array.isArray(value);
  const [open, close] = isList ? "[]" : "{}";
  const inner = `${indent}  `;
  const parts = Object.entries(value)
    .filter(([, item]) => item !== null)
    .map(([key, item]) => (isList ? "" : `${JSON.stringify(key)}: `) + specText(item, inner));
  const line = open + parts.join(", ") + close;
  return indent && inner.length + line.length <= LINE
    ? line
    : `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
}
