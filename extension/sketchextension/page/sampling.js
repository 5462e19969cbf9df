import {$, alarming, card, code, el, figures, fill, joined, note, quiet, table} from "./dom.js";
import {bytes, down, number, up} from "./format.js";
import {limitsCard, memoryCard} from "./limits.js";
import {samplingProblems, verdictCard} from "./problems.js";
import {link, place, watch} from "./state.js";

const reasons = {
  own_key: "a key on the item or its resource",
  trace_key: "a key elsewhere in the trace",
  late_key: "a key that came after part of its trace was decided",
  earlier_tier: "the mark of an earlier collector or the SDK",
  forced: "sampling.priority, keep_errors or always_keep",
  missing_key: "no key within the wait",
  early: "no key yet, at a limit or at shutdown",
  no_trace: "neither a key nor a trace id",
  keep_all: "a percentage of 100",
  rescue: "a failure in a session that the hash drops",
  thinned: "max_session_items",
};

watch($("#sampling form"));

export async function showSampling(get) {
  // The collector hashes a key as it is. Spaces around a pasted one are mostly a slip, so both are answered.
  const {key: typed = ""} = place(), keys = [...new Set([typed, typed.trim()])].filter(Boolean);
  const [status, ...answers] = await Promise.all([get("sampling"), ...keys.map(key => get("session", {key}))]);
  if (!status.limits) return "The sampler is starting.";
  const {percentage, spans, logs, sessions, rescue, key_conflicts: conflicts} = status;
  const rows = spans.decisions.map((span, i) => ({reason: span.reason, span, log: logs.decisions[i]}))
    .filter(({span, log}) => span.kept + span.dropped + log.kept + log.dropped > 0);
  const both = field => spans[field] + logs[field];

  fill($("#sampling-health"), verdictCard(samplingProblems(status), "Nothing is wrong", "No kept item has been lost, and no limit has been hit."));
  fill($("#keys"), "The value of ", joined(status.keys.map(code), ", or else of "));
  fill($("#verdict"),
    typed !== typed.trim() && el("p", {class: "warn"}, "There are spaces around this value. The collector does not remove them, so they make another session."),
    answers.map(answer => verdict(answer, status)),
    answers.length === 0 && note("The answer comes from the key's hash, so the session need not have been seen here."));
  fill($("#decisions"),
    card("Since the start",
      figures([
        ["Sessions kept now", `${number(percentage, 6)}%`],
        ["Waiting for a key", number(both("waiting"))],
        ["Waiting for the exporter", number(both("undelivered"))],
        ["Lost", alarming(both("lost"))],
        ["Kept without a threshold", number(both("foreign_randomness"))],
        ["Traces with two sessions", number(conflicts.same_key)],
      ]),
      rows.length === 0 ? note("No span or log record has been decided yet.") : table([
        ["Decided by", "", row => [code(row.reason), " ", quiet(reasons[row.reason])]],
        ["Spans kept", "number", row => number(row.span.kept)],
        ["Spans dropped", "number", row => number(row.span.dropped)],
        ["Logs kept", "number", row => number(row.log.kept)],
        ["Logs dropped", "number", row => number(row.log.dropped)],
      ], rows, "stacks")),
    rescue && rescueCard(rescue, both("history")),
    sessions && sessionsCard(sessions),
    memoryCard(status.memory),
    limitsCard(status.limits));
}

function rescueCard(rescue, history) {
  const length = `${number(rescue.length_seconds, 3, down)} of ${number(rescue.look_back_seconds)} s`;
  return card("Rescue",
    figures([
      ["Look-back", rescue.length_seconds < rescue.look_back_seconds ? el("b", {class: "warn"}, length) : length],
      ["Its memory", bytes(rescue.bytes)],
      ["Items brought back", number(history)],
    ]),
    table([
      ["Failed by", "", row => code(row.reason)],
      ["Rescued", "number", row => number(row.rescued)],
      ["Of those, cut short", "number", row => alarming(row.cut_short)],
      ["Over the budget", "number", row => alarming(row.over_budget)],
    ], rescue.sessions, "stacks"));
}

function sessionsCard(sessions) {
  const budget = sessions.budget > 0 ? ` of ${number(sessions.budget)}` : "";
  return card("Heaviest sessions",
    figures([
      ["Remembered", number(sessions.remembered)],
      [budget ? "Items kept each second, of the budget" : "Items kept each second", number(sessions.kept_per_second, 3) + budget],
      ["Cut by the budget", alarming(sessions.cut)],
    ]),
    sessions.heaviest.length === 0 ? note("No session has been seen yet.") : table([
      ["Session", "", row => [row.key ? el("a", {href: link({key: row.key})}, el("bdi", {}, row.key)) : quiet("(no key seen)"), " ", quiet(row.tenant)]],
      ["Items", "number", row => number(row.items)],
      ["Thinned out", "number", row => number(row.thinned)],
      ["Outcome", "number", row => row.kept ? "kept" : "dropped"],
    ], sessions.heaviest));
}

function verdict(answer, {keep_errors: keepsErrors, rescue}) {
  if (answer.ignored) return note("This value is listed in ignore_keys, so it names no session.");
  const exceptions = [
    keepsErrors && "its error spans and error logs are kept, by keep_errors",
    rescue && (rescue.whole_sessions ? "it is kept if it fails, or was if it failed before its session_timeout ran out, by rescue" : "its traces that fail are kept, by rescue"),
  ].filter(Boolean);
  const outcome = answer.kept ? "Kept. " : exceptions.length > 0 ? "Dropped, except for failures. " : "Dropped. ";
  const key = answer.key === answer.key.trim() ? answer.key : JSON.stringify(answer.key);
  // Rounded up, kept_from can be used as the percentage that keeps the session.
  return el("p", {class: "answer"},
    el("b", {class: answer.kept ? "good" : "warn"}, outcome),
    answer.always_keep && "It is listed in always_keep. ",
    answer.rescued_by && `It was rescued (${answer.rescued_by}). `,
    "The hash of ", el("b", {}, el("bdi", {}, key)),
    ` keeps it from ${number(answer.kept_from, 6, up)}% up, and the percentage is now ${number(answer.percentage, 6)}%. `,
    !answer.kept && exceptions.length > 0 && `Even so, ${exceptions.join(", and ")}. `,
    quiet("An item's own sampling.priority overrides this."));
}
