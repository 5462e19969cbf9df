// Is anything wrong, and what should be done? A problem has a title, details, a remedy, and is harmless or not.

import {ago, at, secondsSince} from "./clock.js";
import {chips, code, el, joined, quiet} from "./dom.js";
import {count, duration, measure, number, percent, sentence} from "./format.js";

// Output may be this many seconds late. A window may also be a whole interval late.
const lateness = 5;
const checkExporter = "Check the exporter and its backend. The collector's log has the error.";

export function verdictCard(problems, wellTitle, allIsWell) {
  const serious = problems.filter(p => !p.harmless), harmless = problems.filter(p => p.harmless);
  const title = serious.length === 0 ? wellTitle : `${count(serious.length, "problem")} to look at`;
  return el("div", {class: `card problems ${serious.length === 0 ? "well" : "ill"}`},
    el("h2", {}, title),
    serious.length === 0 && el("p", {class: "quiet"}, allIsWell),
    [...serious, ...harmless].map(p => el("div", {class: `problem ${p.harmless ? "quiet" : ""}`},
      el("b", {}, p.title), el("div", {}, p.details), !p.harmless && el("div", {class: "remedy"}, p.remedy))));
}

// delays returns the problems that make figures old, here or in the backend. They are shown over every view.
export function delays(status) {
  const last = status.window_end ?? status.started, every = status.interval_seconds;
  return [
    !status.flushing && (Date.parse(status.now) - Date.parse(last)) / 1000 > every + Math.max(every, lateness) && {
      title: "Windows have stopped closing",
      details: `None has closed for ${duration(secondsSince(last))}, so series and rankings are old.`,
      remedy: "Check the storage extension, and whether the collector is short of processor time.",
    },
    status.overdue_since && {
      title: "Output is not getting through",
      details: ["It has been overdue since ", at(status.overdue_since), `. The backend lacks ${count(status.unsent, "point")}.`],
      remedy: checkExporter,
    },
  ].filter(Boolean);
}

export const engineProblems = status => [
  delays(status),
  status.dropped > 0 && {title: "Output was dropped", details: `${count(status.dropped, "point")} refused for good since the start.`, remedy: checkExporter},
  status.failed_saves > 0 && {
    title: "State could not be saved", details: `${count(status.failed_saves, "save")} failed since the start.`,
    remedy: "Check the storage extension. The collector's log has the error.",
  },
  status.mismatches.map(mismatch),
  status.rules.flatMap(rule => rule.refusals.map(r => refusal(rule, r))),
  limitProblems(status, effects),
  [...Map.groupBy(status.doubts, d => d.reason).values()].map(doubts),
].flat().filter(Boolean);

const mismatch = m => ({
  title: m.name ? [code(m.name), " in ", code(m.rule ? `${m.rule}::${m.option}` : m.option), " matches nothing"] : [code(m.rule), " gets no points"],
  details: [`${m.cause}. `, m.nearest && m.nearest !== m.name && ["The nearest that arrives is ", code(m.nearest), "."]],
  remedy: `${m.remedy}.`, harmless: m.harmless,
});

function refusal(rule, r) {
  const [cause, ...remedy] = r.cause.split("; ");
  return {
    title: [code(rule.path), ` refused ${count(r.points, "point")}`, r.metrics && [" of ", joined(r.metrics.map(code))]],
    details: [code(r.reason), `: ${cause}. `, r.last && quiet("Last ", ago(r.last), ".")],
    remedy: remedy.length > 0 && sentence(remedy.join("; ")),
  };
}

const whose = tenant => tenant && quiet(" of ", el("bdi", {}, tenant));
const list = (items, line) => el("ul", {}, items.map(item => el("li", {}, line(item))));

const doubts = cases => ({
  title: [`${cases[0].cause} `, quiet("(", code(cases[0].reason), ")")],
  details: el("div", {class: "cases"}, list(cases, d =>
    [code(d.metric), d.service && [" from ", el("bdi", {}, d.service)], whose(d.tenant), quiet(`: ${count(d.points, "point")}, last `, ago(d.last))])),
  remedy: `${cases[0].remedy}.`,
});

const moreSeries = "Keep fewer attributes, or raise limits::max_series.";
const moreMemory = "Give the collector more memory, raise limits::memory_mib, or spread the senders over more collectors.";
const moreTenants = "Raise metadata_cardinality_limit, or list fewer metadata_keys.";

// What a full limit does, and the remedy. Those that fold series say which.
const effects = {
  max_series: ["New series are folded into an overflow series.", moreSeries, "folds"],
  rankings: ["New groups are folded into an overflow ranking.", moreSeries, "folds"],
  memory_mib: ["New streams are refused, and new series are folded into an overflow series.", moreMemory, "folds"],
  overflow_series: ["Points that need another overflow series are refused.", "Match fewer metric names, or raise limits::max_series."],
  keep_top_candidates: ["Some points of ranked values go to keep_top's other.", moreSeries],
  keep_top_places: ["All values of further metrics go to keep_top's other.", moreSeries],
  max_streams: ["Points of new streams are refused.", "Raise limits::max_streams, or spread the senders over more collectors."],
  metadata_cardinality_limit: ["Points of new tenants are refused.", moreTenants],
  backlog_bytes: ["Windows grow longer until the backlog drains.", checkExporter],
  max_held_mib: ["Items are decided early, and the look-back is cut short.", "Raise limits::max_held_mib, or shorten wait and look_back."],
  max_traces: ["Traces are forgotten early, so their late items may not follow them.", "Raise limits::max_traces."],
  sampling_tenants: ["Nothing is remembered for new tenants.", moreTenants],
};

const samplingEffects = {...effects, memory_mib: [effects.max_held_mib[0], moreMemory]};

const limitProblems = (status, effectsOf) => status.limits.filter(limit => limit.hits > 0).map(limit => {
  const [effect, remedy, folds] = effectsOf[limit.name] ?? [];
  return {
    title: [code(limit.name), ` was hit ${count(limit.hits, "time")}, and is ${percent(limit.used / limit.capacity || 0, {}, 3)} full now`],
    details: [effect, folds && folded(status)], remedy,
  };
});

const folded = ({overflows, most_series: holders, doubts: cases}) => [
  overflows.length > 0 && [" Folded in the last window", cases.some(d => d.reason === "sdk_overflow") && ", by this collector or an SDK", ":",
    list(overflows, o => [code(o.name), whose(o.tenant), `: ${measure(o.amount, o.unit)}`, chips(o.attributes.filter(a => a.key !== "otel.metric.overflow"))])],
  holders.length > 0 && [" The most series are those of:", list(holders.slice(0, 3), h => [code(h.name), whose(h.tenant), `: ${number(h.count)}`])],
];

// Some items are always on their way to the exporter. They are stuck when their number has not fallen for some time.
let backlog = {};

function isStuck(items) {
  backlog = {items, since: backlog.items > 0 && items >= backlog.items ? backlog.since : Date.now()};
  return Date.now() - backlog.since > 1000 * lateness;
}

export function samplingProblems({spans, logs, sessions, rescue, limits}) {
  const both = field => spans[field] + logs[field];
  const decided = reasons => [...spans.decisions, ...logs.decisions].filter(d => reasons.includes(d.reason)).reduce((sum, d) => sum + d.kept + d.dropped, 0);
  const keyless = decided(["missing_key", "no_trace", "early"]), overBudget = rescue?.sessions.reduce((sum, r) => sum + r.over_budget, 0);
  return [
    isStuck(both("undelivered")) && {
      title: "Output is not getting through", details: `The backend lacks ${count(both("undelivered"), "kept item")}.`, remedy: checkExporter,
    },
    both("lost") > 0 && {title: "Kept items were lost", details: `${count(both("lost"), "item")} since the start.`, remedy: checkExporter},
    keyless > 0 && decided(["own_key", "trace_key", "late_key", "earlier_tier"]) === 0 && {
      title: "No item has had a session key", details: `${count(keyless, "item")} had none, so sessions are not kept whole.`,
      remedy: "List in keys the attribute that your senders use.",
    },
    both("failed_conditions") > 0 && {
      title: "A condition of rescue fails", details: `It gave an error ${count(both("failed_conditions"), "time")}.`,
      remedy: "Fix rescue::spans or rescue::logs. The collector's log has the error.",
    },
    rescue?.cut_items > 0 && {
      title: "The look-back has been cut short", details: `${count(rescue.cut_items, "item")} left it early, so rescued sessions may lack their start.`,
      remedy: "Raise limits::max_held_mib, set storage, or shorten look_back.",
    },
    overBudget > 0 && {title: "Failed sessions were not rescued", details: `The budget had no room for ${number(overBudget)}.`, remedy: "Raise budget, or rescue fewer kinds of failure."},
    sessions?.cut > 0 && {title: "The budget has cut sessions midway", details: `${count(sessions.cut, "session")} since the start.`, remedy: "Raise budget, or set max_session_items."},
    limitProblems({limits}, samplingEffects),
  ].flat().filter(Boolean);
}
