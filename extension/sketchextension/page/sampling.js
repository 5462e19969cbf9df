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
};

const form = $("#sampling form");
watch(form);

export async function showSampling(get) {
  const key = form.elements.key.value.trim();
  const [{percentage, spans, logs, limits: all}, answer] = await Promise.all([get("sampling"), key && get("session", {key})]);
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
      ]),
      rows.length === 0 ? note("No span or log record has been decided yet.") : table([
        ["Decided by", "", row => [el("code", {}, row.reason), " ", quiet(reasons[row.reason])]],
        ["Spans kept", "number", row => number(row.span.kept)],
        ["Spans dropped", "number", row => number(row.span.dropped)],
        ["Logs kept", "number", row => number(row.log.kept)],
        ["Logs dropped", "number", row => number(row.log.dropped)],
      ], rows)),
    limits(all));
}

function verdict(answer) {
  // Rounded up, the figure can be used as the percentage that keeps the session.
  const from = number(Math.ceil(answer.kept_from * 1e4) / 1e4, 7);
  return el("p", {class: "answer"},
    el("b", {class: answer.kept ? "good" : "warn"}, answer.kept ? "Kept. " : "Dropped. "),
    answer.always_keep && "It is listed in always_keep. ",
    "The hash of ", el("b", {}, el("bdi", {}, answer.key)), ` keeps it from ${from}% up, and the percentage is now ${number(answer.percentage, 6)}%.`);
}
