import {Browser} from "./browser.js";
import {$, chips, el, empty, figures, fill, joined, meter, note, pager, quiet, table, value} from "./dom.js";
import {bytes, count, down, exactly, measure, number, percent, up} from "./format.js";
import {place, recall, refresh, watch} from "./state.js";

const pageSize = 20;
// ranked is the attributes of the ranking that is shown, for which there are fields.
let offset = 0, shownID, ranked = [];

export const rankings = new Browser({name: "rankings", rule: "top_k", path: "ranking", showDetail, amount: r => measure(r.total, r.unit)});
watch(rankings.parts.form, () => { offset = 0; });

const fieldOf = attribute => `value.${attribute}`;

function lookedUp() {
  const typed = ranked.map(name => place()[fieldOf(name)] ?? "");
  return typed.some(Boolean) ? typed : [];
}

async function read(ask) {
  const {id, merged, containing, from, to, order, keep} = place();
  if (id !== shownID) [offset, shownID, ranked] = [0, id, []];
  const typed = lookedUp();
  const r = await ask({offset, limit: pageSize, merged, filter: containing, from, to, order, keep, partial: true}, ...typed.map(text => ({value: text})));
  const pastTheEnd = r.values.items.length === 0 && offset > 0;
  [offset, ranked] = [pastTheEnd ? 0 : offset, r.ranked];
  return pastTheEnd || lookedUp().length > typed.length ? read(ask) : r;
}

async function showDetail(ask, {head, body, form}) {
  const r = await read(ask), {sketch} = r, merged = place().merged === "true";
  const otherUnits = Object.entries(r.other_units).map(([unit, groups]) => `${count(groups, "group")} in ${unit || "no unit"}`);
  fill(head,
    el("h2", {}, el("bdi", {}, r.name), " ", quiet(`top ${number(r.k)}`)),
    merged ? quiet(`${count(r.groups, "group")} added up`) : chips(r.attributes),
    merged && otherUnits.length > 0 && el("p", {class: "warn"}, `Not added, since the unit differs: ${otherUnits.join(", ")}.`),
    figures([
      ["Total weight", measure(r.total, r.unit)],
      ["Values tracked", number(sketch.tracked)],
      ["Any other value", sketch.untracked_max > 0 ? `at most ${measure(sketch.untracked_max, r.unit, up)}` : "none"],
    ]));
  body.hidden = false;
  const fields = r.ranked.map(name => el("label", {}, `Look up any ${name}`, el("input", {name: fieldOf(name), autocomplete: "off", spellcheck: "false"})));
  if (String(r.ranked) !== $("#lookup").dataset.ranked) {
    $("#lookup").dataset.ranked = r.ranked;
    fill($("#lookup"), fields);
    recall(form);
  }
  $("#merging").hidden = r.attributes.length === 0 && otherUnits.length === 0 && !merged;
  fill($("#found"), r.found?.map(found => verdict(found, r.unit, r.found.length > 1)), r.matching && partialVerdict(r.matching, r.unit));
  fill($("#weights"),
    r.values.total === 0 ? empty("No tracked value is in this range and filter.") : weights(r),
    figures([
      ["Table", `${number(sketch.tracked)} of ${number(sketch.entries)} entries`],
      ["Count-Min", `${number(sketch.count_min_width)} wide, ${sketch.count_min_depth} deep`],
      ["Cells filled", percent(sketch.count_min_fill)],
      ["Cells' memory", bytes(sketch.count_min_bytes)],
    ], "small"));
  // A sum of groups has no attributes, but the choice stays with the group that it began from.
  return {...r, attributes: r.chosen_attributes};
}

const weights = r => [
  table([
    ["#", "", item => (item.place <= r.k ? el("b", {}, item.place) : quiet(item.place))],
    ...r.ranked.map((name, i) => [name, "", item => value(item.value[i])]),
    ["", "wide extra", item => meter(item.lower / r.sketch.tracked_max, item.upper / r.sketch.tracked_max)],
    ["At least", "number", item => measure(item.lower, r.unit, down)],
    ["At most", "number", item => measure(item.upper, r.unit, up)],
    ["Share, at most", "number extra", item => percent(Math.min(1, item.upper / r.total), up, 3)],
    ["Percentile", "number extra", item => item.percentile.toFixed(1)],
  ], r.values.items),
  pager(r.values, pageSize, to => { offset = to; refresh(); }),
  note("A bar is solid up to the lower bound and pale up to the upper. Percentiles are among the tracked values."),
];

const bounds = ({lower, upper}, unit) =>
  (lower === upper ? `exactly ${exactly(upper, unit)}` : `from ${measure(lower, unit, down)} to ${measure(upper, unit, up)}`);

function verdict(found, unit, ambiguous) {
  return el("p", {class: "answer"},
    joined(found.value.map(a => [el("b", {}, value(a)), ambiguous && quiet(` (${a.type}, ${a.level})`)])),
    found.upper === 0 ? " did not occur in the window." : [
      ` weighed ${bounds(found, unit)}. `,
      found.place ? `It is number ${number(found.place)}, at percentile ${found.percentile.toFixed(1)}. ` : "It is not among the tracked values. ",
      quiet(`Count-Min estimate: ${measure(found.count_min, unit, up)}${found.place ? ", which covers only its time outside the table" : ""}.`),
    ]);
}

function partialVerdict(matching, unit) {
  const typed = lookedUp();
  return el("div", {class: "answer"},
    joined(ranked.map((name, i) => (typed[i] ? el("b", {}, el("bdi", {}, typed[i].trim())) : `any ${name}`)), " with "),
    matching.upper === 0 ? " did not occur in the window." : ` weighed ${bounds(matching, unit)}, in ${count(matching.tracked, "tracked value")}.`,
    matching.heaviest.map(item => el("div", {class: "quiet"}, `Number ${number(item.place)}: `, joined(item.value.map(value)), `, ${bounds(item, unit)}`)));
}
