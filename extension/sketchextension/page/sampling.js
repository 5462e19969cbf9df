import {$, card, el, figures, fill, note, quiet, table} from "./dom.js";
import {number} from "./format.js";
import {alarming, limits} from "./overview.js";
import {watch} from "./state.js";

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

const form = $("#sampling form");
watch(form);

export async function showSampling(get) {
  const key = form.elements.key.value.trim();
  const [{percentage, spans, logs, sessions, rescue, key_conflicts: conflicts, limits: all}, answer] = await Promise.all([get("sampling"), key && get("session", {key})]);
  const rows = spans.decisions.map((span, i) => ({reason: span.reason, span, log: logs.decisions[i]}))
    .filter(({span, log}) => span.kept + span.dropped + log.kept + log.dropped > 0);
  const both = field => spans[field] + logs[field];

  fill($("#verdict"), answer ? verdict(answer) : note("The answer comes from the key's hash, so the session need not have been seen here."));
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
        ["Decided by", "", row => [el("code", {}, row.reason), " ", quiet(reasons[row.reason])]],
        ["Spans kept", "number", row => number(row.span.kept)],
        ["Spans dropped", "number", row => number(row.span.dropped)],
        ["Logs kept", "number", row => number(row.log.kept)],
        ["Logs dropped", "number", row => number(row.log.dropped)],
      ], rows)),
    rescue && rescueCard(rescue, both("history")),
    sessions && sessionsCard(sessions),
    limits(all));
}

function rescueCard(rescue, history) {
  const length = `${number(rescue.length_seconds, 3)} of ${number(rescue.look_back_seconds)} s`;
  return card("Rescue",
    figures([
      ["Look-back", rescue.length_seconds < rescue.look_back_seconds ? el("b", {class: "warn"}, length) : length],
      ["Its memory", `${number(rescue.bytes / 2 ** 20, 3)} MiB`],
      ["Items brought back", number(history)],
    ]),
    table([
      ["Failed by", "", row => el("code", {}, row.reason)],
      ["Rescued", "number", row => number(row.rescued)],
      ["Of those, cut short", "number", row => alarming(row.cut_short)],
      ["Over the budget", "number", row => alarming(row.over_budget)],
    ], rescue.sessions));
}

function sessionsCard(sessions) {
  const budget = sessions.budget > 0 ? ` of ${number(sessions.budget)}` : "";
  return card("Heaviest sessions",
    figures([
      ["Remembered", number(sessions.remembered)],
      ["Items kept each second", number(sessions.kept_per_second, 3) + budget],
      ["Cut by the budget", alarming(sessions.cut)],
    ]),
    sessions.heaviest.length === 0 ? note("No session has been seen yet.") : table([
      ["Session", "", row => [el("bdi", {}, row.key || "(no key seen)"), " ", quiet(row.tenant)]],
      ["Items", "number", row => number(row.items)],
      ["Thinned out", "number", row => number(row.thinned)],
      ["Outcome", "", row => row.kept ? "kept" : "dropped"],
    ], sessions.heaviest));
}

function verdict(answer) {
  if (answer.ignored) return note("This value is listed in ignore_keys, so it names no session.");
  // Rounded up, the figure can be used as the percentage that keeps the session.
  const from = number(Math.ceil(answer.kept_from * 1e4) / 1e4, 7);
  return el("p", {class: "answer"},
    el("b", {class: answer.kept ? "good" : "warn"}, answer.kept ? "Kept. " : "Dropped. "),
    answer.always_keep && "It is listed in always_keep. ",
    answer.rescued_by && `It was rescued (${answer.rescued_by}). `,
    "The hash of ", el("b", {}, el("bdi", {}, answer.key)), ` keeps it from ${from}% up, and the percentage is now ${number(answer.percentage, 6)}%.`);
}
