import {dryRunCard} from "./advice.js";
import {$, alarming, card, code, el, figures, fill, note, quiet, table} from "./dom.js";
import {number} from "./format.js";
import {limitsCard, memoryCard} from "./limits.js";
import {engineProblems, verdictCard} from "./problems.js";
import {linkToView} from "./state.js";

const outcomes = {
  counted: "Points counted", baseline: "Baselines", stale: "Stale", duplicate: "Duplicates", no_value: "Without a value",
};

export function showOverview(status) {
  const idle = status.rules.length > 0 && Object.values(status.points).every(points => points === 0);
  fill($("#overview"),
    verdictCard(engineProblems(status), ...idle
      ? ["Nothing has matched a rule yet", "Check that senders reach this pipeline."]
      : ["Nothing is wrong", "No point has been refused or doubted, no limit has been hit, and no output is overdue."]),
    status.dry_run && dryRunCard(status),
    status.advises && note(el("a", {href: linkToView("advice")}, "See the advice"), " on which rules would save the most."),
    status.rules.length > 0 && [rulesCard(status), countsCard(status)],
    memoryCard(status.memory),
    limitsCard(status.limits));
}

const countsCard = status => card("Since the start",
  figures([
    ...Object.entries(outcomes).map(([outcome, name]) => [name, number(status.points[outcome])]),
    ["Points sent", number(status.sent)],
    ["Output dropped", alarming(status.dropped)],
  ]),
  note("A baseline is a cumulative point that was not counted, only remembered for the next one's increase."));

const rulesCard = ({rules, mismatches}) => card("Rules",
  table([
    ["Rule", "", rule => el("span", {class: mismatches.some(m => m.rule === rule.path && !m.harmless) && "warn"}, code(rule.path))],
    ["Metrics", "", rule => el("bdi", {}, rule.metrics.join(", "))],
    ["Ranks", "", ranks],
    ["Streams in", "number", rule => (rule.streams === 0 && rule.out > 0 ? quiet("–") : number(rule.streams))],
    ["Out", "number", rule => output(rule, rules.indexOf(rule))],
    ["Refused", "number", rule => alarming(rule.refusals.reduce((sum, refusal) => sum + refusal.points, 0))],
  ], rules, "stacks"),
  note("A stream is one sender's metric with one set of attributes. Spans and logs make none. Out is for the last window."));

const ranks = rule => rule.ranked && [`top ${number(rule.k)} of ${rule.ranked.join(", ")}`, rule.name && quiet(` as ${rule.name}`)];

function output(rule, index) {
  if (rule.out === null) return quiet("–");
  const view = rule.path.startsWith("top_k") ? "rankings" : "series";
  return el("a", {href: linkToView(view, {rule: index})}, `${number(rule.out)} ${view === "rankings" && rule.out === 1 ? "ranking" : view}`);
}
