// Figures as people read them, rounded. The API sends NaN and the infinities as strings, which Number reads.

// A bound is rounded outwards, so that what is shown still holds.
export const down = {roundingMode: "floor"}, up = {roundingMode: "ceil"};

export function number(figure, digits = 4, options = {}) {
  const v = Number(figure), size = Math.abs(v);
  if (Number.isNaN(v)) return "–";
  const extreme = Number.isFinite(v) && v !== 0 && (size >= 1e15 || size < 1e-6);
  const precision = size >= 10 ** (digits - 1) && !extreme ? {maximumFractionDigits: 0} : {maximumSignificantDigits: digits};
  return (v + 0).toLocaleString("en", {notation: extreme ? "scientific" : "standard", ...precision, ...options}).replace("E", "e");
}

const longestUnit = 12;

// unitOf drops the units that only annotate a count, and shortens one that would push its figures off the screen.
export function unitOf(unit) {
  if (unit === "1" || unit.startsWith("{")) return "";
  return unit.length > longestUnit ? `${unit.slice(0, longestUnit - 1)}…` : unit;
}

export const measure = (figure, unit, rounding) => `${number(figure, 4, rounding)} ${unitOf(unit)}`.trim();

// exactly leaves out only the noise of floating point.
export const exactly = (figure, unit) => `${number(figure, 14)} ${unitOf(unit)}`.trim();

// percent never rounds a part up to the whole, unless it is told to round up.
export const percent = (share, rounding, digits = 4) =>
  share.toLocaleString("en", {style: "percent", maximumSignificantDigits: share > 0.9999 && share < 1 ? 10 : digits, ...rounding});

export const sentence = text => `${text[0].toUpperCase()}${text.slice(1)}.`;

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function bytes(n) {
  const step = Math.min(3, Math.floor(Math.log2(n || 1) / 10));
  return `${number(n / 1024 ** step, 3)} ${["B", "KiB", "MiB", "GiB"][step]}`;
}

export function duration(seconds) {
  if (seconds < 120) return `${number(seconds)} s`;
  return seconds < 7200 ? `${number(seconds / 60)} min` : `${number(seconds / 3600)} h`;
}

export const quantileName = q => ({0: "min", 1: "max"})[q] ?? `p${Number((100 * q).toPrecision(12))}`;
