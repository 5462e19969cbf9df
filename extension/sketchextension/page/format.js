// Figures as people read them, rounded. The API sends NaN and the infinities as strings, which Number reads.

export function number(figure, digits = 4) {
  const v = Number(figure), size = Math.abs(v);
  if (Number.isNaN(v)) return "–";
  if (Number.isFinite(v) && v !== 0 && (size >= 1e15 || size < 1e-6)) return v.toExponential(digits - 1).replace(/\.?0+e/, "e");
  return (v + 0).toLocaleString("en", size >= 10 ** (digits - 1) ? {maximumFractionDigits: 0} : {maximumSignificantDigits: digits});
}

// unitOf drops the units that only annotate a count.
export const unitOf = unit => (unit === "1" || unit.startsWith("{") ? "" : unit);

export const measure = (figure, unit) => `${number(figure)} ${unitOf(unit)}`.trim();

// percent never rounds a part up to the whole.
export const percent = share => `${number(100 * share, share > 0.9999 && share < 1 ? 10 : 4)}%`;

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
