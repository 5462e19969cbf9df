import {Browser} from "./browser.js";
import {$, chips, el, empty, figures, fill, meter, note, pager, quiet, table, value} from "./dom.js";
import {bytes, count, measure, number, percent} from "./format.js";
import {refresh, watch} from "./state.js";

const pageSize = 20;
let offset = 0, shownID;

export const rankings = new Browser({name: "rankings", rule: "top_k", showDetail, amount: r => measure(r.total, r.unit)});
watch(rankings.parts.form, () => { offset = 0; });

async function showDetail(get, id, {head, body, form}) {
  if (id !== shownID) [offset, shownID] = [0, id];
  const typed = [...$("#lookup").querySelectorAll("input")].map(input => input.value);
  const asked = typed.some(Boolean) ? typed.map(text => ({value: text})) : [];
  const r = await get("ranking", {id, offset, limit: pageSize}, form, ...asked);
  if (r.values.items.length === 0 && offset > 0) return turn(0);

  const weight = figure => measure(figure, r.unit), {sketch} = r;
  fill(head,
    el("h2", {}, el("bdi", {}, r.name), " ", quiet(`top ${number(r.k)}`)),
    r.groups > 1 ? quiet(`${count(r.groups, "group")} added up`) : chips(r.attributes),
    figures([
      ["Total weight", weight(r.total)],
      ["Values tracked", number(sketch.tracked)],
      ["Any other value", sketch.untracked_max > 0 ? `at most ${weight(sketch.untracked_max)}` : "none"],
    ]));
  body.hidden = false;
  const fields = r.ranked.map(name => el("label", {}, `Look up any ${name}`, el("input", {autocomplete: "off", spellcheck: "false"})));
  // What was typed for another rule's attributes has just been cleared, and so must its answer be.
  if (fill($("#lookup"), fields) && asked.length > 0) refresh();
  $("#merging").hidden = r.attributes.length === 0 && !form.elements.merged.checked;
  fill($("#found"), r.found?.map(found => verdict(found, weight, r.found.length > 1)));
  fill($("#weights"),
    r.values.total === 0 ? empty("No tracked value is in this range and filter.") : [
      table([
        ["#", "", item => (item.place <= r.k ? el("b", {}, item.place) : quiet(item.place))],
        ...r.ranked.map((name, i) => [name, "", item => value(item.value[i])]),
        ["", "wide", item => meter(item.lower / sketch.tracked_max, item.upper / sketch.tracked_max)],
        ["At least", "number", item => weight(item.lower)],
        ["At most", "number", item => weight(item.upper)],
        ["Of the total", "number", item => `${(100 * (item.upper / r.total)).toFixed(1)}%`],
        ["Percentile", "number", item => item.percentile.toFixed(1)],
      ], r.values.items),
      pager(r.values, pageSize, turn),
      note("A bar is solid up to the lower bound and pale up to the upper. Percentiles are among the tracked values."),
    ],
    figures([
      ["Table", `${number(sketch.tracked)} of ${number(sketch.entries)} entries`],
      ["Count-Min", `${number(sketch.count_min_width)} wide, ${sketch.count_min_depth} deep`],
      ["Cells filled", percent(sketch.count_min_fill)],
      ["Cells' memory", bytes(sketch.count_min_bytes)],
    ], "small"));
}

function turn(to) {
  offset = to;
  refresh();
}

function verdict(found, weight, ambiguous) {
  const bounds = found.lower === found.upper ? `exactly ${weight(found.upper)}` : `from ${weight(found.lower)} to ${weight(found.upper)}`;
  return el("p", {class: "answer"},
    found.value.map((a, i) => [i > 0 && ", ", el("b", {}, value(a)), ambiguous && quiet(` (${a.type}, ${a.level})`)]),
    found.upper === 0 ? " did not occur in the window." : [
      ` weighed ${bounds}. `,
      found.place ? `It is number ${number(found.place)}, at percentile ${found.percentile.toFixed(1)}. ` : "It is not among the tracked values. ",
      quiet(`Count-Min estimate: ${weight(found.count_min)}${found.place ? ", which covers only its time outside the table" : ""}.`),
    ]);
}
