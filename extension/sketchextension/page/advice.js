// What rules would save: those that are advised, and those on trial in a dry run.

import {orGone} from "./api.js";
import {$, card, code, el, empty, figures, fill, joined, note, quiet, table} from "./dom.js";
import {count, down, duration, number, percent, up} from "./format.js";
import {linkToView} from "./state.js";

const metricsListed = 20, attributesListed = 3;

const change = (before, after) => [`${number(before)} → `, el("b", {}, number(after)),
  after < before && el("span", {class: "good"}, ` −${percent(1 - after / before, down, 3)}`)];

$("#copy").addEventListener("click", async () => {
  getSelection().selectAllChildren($("#yaml"));
  // Browsers offer the clipboard only on localhost and under TLS.
  const copied = await navigator.clipboard?.writeText($("#yaml").textContent).then(() => true, () => false);
  fill($("#copied"), copied ? "Copied." : "Selected: press Ctrl+C or ⌘C.");
});

let shownFor;

// prepareAdvice hides the advice for a tenant that the address no longer names, even if the collector is away.
export function prepareAdvice() {
  $("#advice > div").hidden = shownFor !== linkToView("advice");
}

export async function showAdvice(get, status, tenantKey) {
  const answer = status.advises && tenantKey !== undefined && await orGone(get("advice", {tenant: tenantKey}));
  const advice = answer && answer.tenant === tenantKey && answer.metrics?.length > 0 ? answer : undefined;
  $("#rules-to-copy").hidden = !advice?.suggestions?.length;
  if (fill($("#yaml"), advice?.yaml)) fill($("#copied"));
  fill($("#savings"), advice ? savingsCard(advice) : el("div", {class: "card"}, empty(status.advises
    ? "No metrics have come lately. Advice appears as soon as some do."
    : ["Set ", code("advise: true"), " on a sketch processor to see what its metrics cost, and which rules would save the most."])));
  fill($("#costs"), advice && costsCard(advice.metrics));
  shownFor = linkToView("advice");
  prepareAdvice();
}

function savingsCard(advice) {
  const suggestions = advice.suggestions ?? [];
  return card(suggestions.length > 0 ? `What ${count(suggestions.length, "rule")} would save` : "No rule would save anything yet",
    figures([
      ["Series in the backend", change(advice.backend_series_before, advice.backend_series_after)],
      ["OTLP streams", change(advice.series_before, advice.series_after)],
    ]),
    suggestions.length > 0 && table([
      ["Why", "", s => [s.reason, s.provisional && el("span", {class: "warn"}, " (provisional: what is left may still grow)")]],
      ["Metrics", "", s => (s.metrics.length > attributesListed ? number(s.metrics.length) : joined(s.metrics.map(code)))],
      ["Series in the backend", "number", s => change(s.before.backend_series, s.after.backend_series)],
    ], suggestions, "stacks"),
    note(`From ${duration(Math.round(advice.watched_seconds))} of input, before any rule. `,
      advice.relative_error > 0 ? `Counts are within ${percent(advice.relative_error, up, 2)}, 19 times in 20.` : "Counts are exact."),
    advice.unwatched_points > 0 && el("p", {class: "warn"}, `${count(advice.unwatched_points, "point")} came when there was no memory to count them.`));
}

function costsCard(metrics) {
  const varied = metric => (metric.attributes ?? []).filter(a => a.values > 1).sort((a, b) => b.values - a.values).slice(0, attributesListed);
  return card("Costliest metrics",
    table([
      ["Metric", "", metric => el("bdi", {}, metric.name)],
      ["Attributes with the most values", "", metric => joined(varied(metric).map(a => [el("bdi", {}, a.name), quiet(` ${number(a.values)}`)]))],
      ["OTLP streams", "number", metric => number(metric.streams)],
      ["Series in the backend", "number", metric => number(metric.backend_series)],
    ], metrics.slice(0, metricsListed), "stacks"),
    metrics.length > metricsListed && note(`${count(metrics.length - metricsListed, "more metric")} cost less.`));
}

export function dryRunCard({dry_run: trial, rules}) {
  const title = "What this dry run would save";
  if (!trial.ready) return card(title, note("It is known when the first window closes."));
  return card(title,
    figures([
      ["Series in the backend", change(trial.removes.backend_series, trial.adds.backend_series)],
      ["OTLP streams", change(trial.removes.streams, trial.adds.streams)],
    ]),
    table([
      ["Rule", "", effect => code(effect.path)],
      ["Series removed", "number", effect => number(effect.removes.backend_series)],
      ["Series added", "number", effect => number(effect.adds.backend_series)],
    ], trial.rules.map((effect, i) => ({...effect, path: rules[i].path}))),
    note("This covers only what the rules take. Remove ", code("dry_run"), " to apply them."));
}
