import {Browser} from "./browser.js";
import {$, chips, el, figures, fill, note, quiet, table} from "./dom.js";
import {down, exactly, measure, number, percent, quantileName, unitOf, up} from "./format.js";
import {plot} from "./plot.js";
import {place, watch} from "./state.js";

export const series = new Browser({
  name: "series", rule: "merge", path: "distribution", showDetail,
  amount: s => ({histogram: `n = ${number(s.amount)}`, counter: `+${measure(s.amount, s.unit)}`, level: measure(s.amount, s.unit)})[s.kind],
});
watch(series.parts.form);

async function showDetail(ask, {head, body, detail}) {
  const {quantile, under} = place(), d = await ask({quantile, under});
  fill(head, el("h2", {}, el("bdi", {}, d.name), " ", quiet(d.kind === "level" ? "gauge" : d.kind)), chips(d.attributes), summary(d));
  body.hidden = d.bins.length === 0;
  if (body.hidden) return d;

  // The lowest explicit bucket has no lower edge. Where nothing points to negative values, it starts at zero.
  const fromZero = q => q.lower === "-Infinity" && d.bins[0].lower >= 0 && q.upper > 0;
  const quantiles = d.quantiles.map(q => (fromZero(q) ? {...q, lower: 0} : q));
  const bound = (figure, rounding) => (Number.isFinite(figure) ? measure(figure, d.unit, rounding) : quiet("unknown"));
  detail.hidden = false;
  fill($("#under-unit"), unitOf(d.unit) && `(${d.unit})`);
  fill($("#plot"), plot(d, $("#plot").clientWidth));
  fill($("#quantiles"),
    d.shares.map(share => el("p", {class: "answer"},
      el("b", {}, percent(share.value)), ` of the observations are at or under ${exactly(share.under, d.unit)}`,
      share.lower === share.upper ? ", exactly." : `. The true share is from ${percent(share.lower, down)} to ${percent(share.upper, up)}.`)),
    table([
      ["Quantile", "", q => quantileName(q.q)],
      ["Estimate", "number", q => el("b", {}, measure(q.value, d.unit))],
      ["At least", "number", q => bound(q.lower, down)],
      ["At most", "number", q => bound(q.upper, up)],
      ["Off by at most", "number extra", doubt],
    ], quantiles),
    note("The bounds, shaded in the plot, are what the senders' buckets guarantee. ",
      d.quantiles.some(fromZero) && "With no minimum from the senders, the lowest bucket is taken to start at zero. ",
      "Within a wide bucket the shape is an estimate, and so is the sum where a sender gave none."));
  return d;
}

function summary(d) {
  if (d.kind === "counter") return figures([["Increase in the window", measure(d.amount, d.unit)]]);
  if (d.kind === "level") return d.amount === "NaN" ? note("No stream is reporting.") : figures([["Value at the window's end", measure(d.amount, d.unit)]]);
  if (d.amount === 0) return note("It had no observations in this window.");
  return figures([["Observations", number(d.amount)], ["Mean", measure(d.sum / d.amount, d.unit)], ["Sum", measure(d.sum, d.unit)]]);
}

// doubt is the greatest error of an estimate, relative to the true value.
function doubt({value, lower, upper}) {
  if (lower === upper) return "exact";
  const worst = Math.max(Math.abs(value / lower - 1), Math.abs(value / upper - 1));
  return lower * upper > 0 && Number.isFinite(worst + lower * upper) ? percent(worst, up, 2) : quiet("–");
}
