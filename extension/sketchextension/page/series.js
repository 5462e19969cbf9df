import {Browser} from "./browser.js";
import {$, chips, el, figures, fill, note, quiet, table} from "./dom.js";
import {measure, number, percent, quantileName, unitOf} from "./format.js";
import {plot} from "./plot.js";
import {watch} from "./state.js";

export const series = new Browser({
  name: "series", rule: "merge", showDetail,
  amount: s => ({histogram: `n = ${number(s.amount)}`, counter: `+${measure(s.amount, s.unit)}`, level: measure(s.amount, s.unit)})[s.kind],
});
watch(series.parts.form);

async function showDetail(get, id, {head, body, form}) {
  const d = await get("distribution", {id}, form);
  fill(head, el("h2", {}, el("bdi", {}, d.name), " ", quiet(d.kind === "level" ? "gauge" : d.kind)), chips(d.attributes), summary(d));
  body.hidden = d.bins.length === 0;
  if (body.hidden) return;

  fill($("#under-unit"), unitOf(d.unit) && `(${d.unit})`);
  fill($("#plot"), plot(d));
  fill($("#quantiles"),
    d.shares.map(share => el("p", {class: "answer"},
      el("b", {}, percent(share.value)), ` of the observations are at or under ${measure(share.under, d.unit)}`,
      share.lower === share.upper ? ", exactly." : `. The true share is from ${percent(share.lower)} to ${percent(share.upper)}.`)),
    table([
      ["Quantile", "", q => quantileName(q.q)],
      ["Estimate", "number", q => el("b", {}, measure(q.value, d.unit))],
      ["At least", "number", q => measure(q.lower, d.unit)],
      ["At most", "number", q => measure(q.upper, d.unit)],
      ["Off by at most", "number", doubt],
    ], d.quantiles),
    note("The bounds, shaded in the plot, are what the senders' buckets guarantee. " +
      "Within a wide bucket the shape is an estimate, and so is the sum where a sender gave none."));
}

function summary(d) {
  if (d.kind === "counter") return figures([["Increase in the window", measure(d.amount, d.unit)]]);
  if (d.kind === "level") return d.amount === "NaN" ? note("No stream is reporting.") : figures([["Value at the window's end", measure(d.amount, d.unit)]]);
  if (d.amount === 0) return note("It had no observations in the last window.");
  return figures([["Observations", number(d.amount)], ["Mean", measure(d.sum / d.amount, d.unit)], ["Sum", measure(d.sum, d.unit)]]);
}

// doubt is the greatest error of an estimate, relative to the true value.
function doubt({value, lower, upper}) {
  if (lower === upper) return "exact";
  const worst = Math.max(Math.abs(value / lower - 1), Math.abs(value / upper - 1));
  return lower * upper > 0 && Number.isFinite(worst + lower * upper) ? `${number(100 * worst, 2)}%` : quiet("–");
}
