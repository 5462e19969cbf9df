import {$, card, el, figures, fill, meter, note, quiet, table} from "./dom.js";
import {bytes, number} from "./format.js";
import {link} from "./state.js";

const outcomes = {
  counted: "Points counted", baseline: "Baselines", stale: "Stale", duplicate: "Duplicates", no_value: "Without a value",
};

export function showOverview(status) {
  const refusals = status.rules.flatMap(rule => rule.refusals.map(refusal => ({rule, ...refusal})));
  const idle = refusals.length === 0 && Object.values(status.points).every(points => points === 0);
  fill($("#overview"),
    card("Since the start",
      figures([
        ...Object.entries(outcomes).map(([outcome, name]) => [name, number(status.points[outcome])]),
        ["Points sent", number(status.sent)],
        ["Output dropped", alarming(status.dropped)],
      ]),
      idle && note("Nothing has matched a rule yet. Check that senders reach this pipeline, and that their metrics have the names below.")),
    card("Rules",
      table([
        ["Rule", "", rule => el("code", {}, rule.path)],
        ["Metrics", "", rule => el("bdi", {}, rule.metrics.join(", "))],
        ["Ranks", "", ranks],
        ["Streams in", "number", rule => (rule.streams === 0 && rule.out > 0 ? quiet("–") : number(rule.streams))],
        ["Out", "number", rule => output(rule, status.rules.indexOf(rule))],
        ["Refused", "number", rule => alarming(rule.refusals.reduce((sum, refusal) => sum + refusal.points, 0))],
      ], status.rules),
      note("A stream is a cumulative series or a gauge from one sender, counted under the first rule that takes it. Deltas, spans and logs make none. " +
        "A baseline is a cumulative point that was not counted, only remembered for the next one's increase.")),
    refusals.length > 0 && card("Refusals", table([
      ["Rule", "", refusal => el("code", {}, refusal.rule.path)],
      ["Reason", "", refusal => el("code", {}, refusal.reason)],
      ["Cause and remedy", "", refusal => refusal.cause],
      ["Points", "number", refusal => alarming(refusal.points)],
    ], refusals)),
    status.doubts.length > 0 && card("Doubts", table([
      ["Service", "", doubt => [el("bdi", {}, doubt.service), doubt.tenant && quiet(` ${doubt.tenant}`)]],
      ["Metric", "", doubt => el("bdi", {}, doubt.metric)],
      ["Cause and remedy", "", doubt => `${doubt.cause}. ${doubt.remedy}.`],
      ["Last seen", "", doubt => new Date(doubt.last).toLocaleString()],
      ["Points", "number", doubt => alarming(doubt.points)],
    ], status.doubts)),
    limits(status.limits));
}

export const alarming = n => el("span", {class: n > 0 && "warn"}, number(n));

const ranks = rule => rule.ranked && [`top ${number(rule.k)} of ${rule.ranked.join(", ")}`, rule.name && quiet(` as ${rule.name}`)];

function output(rule, index) {
  if (rule.out === null) return quiet("–");
  const view = rule.name ? "rankings" : "series";
  return el("a", {href: link({view, rule: index, id: undefined})}, `${number(rule.out)} ${rule.name && rule.out === 1 ? "ranking" : view}`);
}

export function limits(all) {
  const amount = (limit, n) => (["backlog_bytes", "max_held_mib", "memory_mib"].includes(limit.name) ? bytes(n) : number(n));
  const fullness = limit => Math.min(1, limit.used / limit.capacity);
  return card("Limits",
    table([
      ["Limit", "", limit => el("code", {}, limit.name)],
      ["", "wide", limit => meter(fullness(limit), fullness(limit), fullness(limit) >= 0.9 ? "full" : "")],
      ["Used", "number", limit => amount(limit, limit.used)],
      ["Capacity", "number", limit => amount(limit, limit.capacity)],
      ["Hits", "number", limit => alarming(limit.hits)],
    ], all.filter(limit => limit.capacity > 0)),
    note("A hit is a time that a full limit changed what became of some data."));
}
