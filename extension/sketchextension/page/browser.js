// A list of series or rankings, with the chosen one beside it.

import {orGone} from "./api.js";
import {ago, at} from "./clock.js";
import {$, chips, code, el, empty, fill, note, pager, quiet} from "./dom.js";
import {link, place, refresh, settle, watch} from "./state.js";

const pageSize = 50;

// An id lasts until a restart. The rest finds the same item after one.
const choiceOf = item => ({
  metric: item?.name, unit: item?.unit || undefined, attributes: item?.attributes.map(a => `${a.key}=${a.value}`).join(" ") || undefined, id: item?.id,
});
export const noChoice = choiceOf();

const nameOf = ({metric, unit, attributes, id}) => JSON.stringify(metric === undefined ? id ?? null : [metric, unit, attributes]);
const hasChoice = () => Boolean(place().metric ?? place().id);

function chosenAmong(items) {
  const now = place();
  return items.find(item => item.id === now.id) ?? items.find(item => nameOf(choiceOf(item)) === nameOf(now));
}

export class Browser {
  #offset = 0;
  #scope;
  #filtered = false;
  // The last list that had items, and the item in the pane. Both stay, marked as old, when the collector no longer has them.
  #listed;
  #shown;

  // kind has: name, of its section and its list in the API; rule, the option that makes them; path, of one in the API;
  // amount(item); and showDetail(ask, parts), which returns the item that it drew.
  constructor(kind) {
    this.kind = kind;
    const part = selector => $(`#${kind.name} ${selector}`);
    this.parts = {
      rows: part(".rows"), detail: part(".detail"), stamp: part(".stamp"),
      head: part(".head"), body: part(".body"), form: part(".body form"), fault: part(".fault"),
    };
    watch(part(".list form"), () => { [this.#offset, this.#filtered] = [0, true]; });
  }

  // prepare clears what the address no longer names, even if the collector is away: no figure may stand under another's name.
  prepare() {
    const {component, tenant, rule} = place(), scope = JSON.stringify([component, tenant, rule]);
    if (scope !== this.#scope) {
      [this.#scope, this.#offset, this.#listed, this.#shown] = [scope, 0, undefined, undefined];
      fill(this.parts.rows, empty("Waiting for the collector."));
      this.parts.detail.hidden = true;
    }
    if (this.#shown && nameOf(choiceOf(this.#shown)) !== nameOf(place())) {
      this.#shown = undefined;
      this.#showName("Waiting for the collector.");
    }
  }

  async show(get, status) {
    this.prepare();
    const page = await this.#readList(get);
    if ((this.#filtered || !hasChoice()) && !chosenAmong(page.items)) settle(choiceOf(page.items[0]));
    this.#filtered = false;
    this.prepare();

    const {rule} = place(), chosen = chosenAmong(page.items);
    fill(this.parts.rows,
      rule && note("Only ", code(status.rules[rule]?.path ?? rule), ". ", el("a", {href: link({rule: undefined})}, "Show all rules")),
      page.total === 0 ? empty(this.#whyEmpty(status)) : [
        el("div", {class: "scroll"}, page.items.map(item => this.#row(item, item === chosen))),
        pager(page, pageSize, offset => this.#turn(offset)),
      ]);
    if (hasChoice()) await this.#showDetail(get, status);
    this.parts.detail.hidden = !hasChoice();
  }

  async #readList(get) {
    const {tenant, rule, filter, sort} = place(), question = {tenant, rule, filter, sort, offset: this.#offset, limit: pageSize, idle: true};
    const page = await orGone(get(this.kind.name, question)) ?? {total: 0, items: []};
    if (page.total > 0 && page.items.length === 0) {
      this.#offset = 0;
      return this.#readList(get);
    }
    const key = JSON.stringify(question);
    if (page.total === 0 && this.#listed?.key === key) return this.#listed.old;
    this.#listed = {key, old: {...page, items: page.items.map(item => ({...item, idle: true}))}};
    return page;
  }

  #turn(offset) {
    this.#offset = offset;
    $(".scroll", this.parts.rows).scrollTo(0, 0);
    refresh();
  }

  #row(item, chosen) {
    // On a narrow screen the pane is under the list.
    const click = () => this.parts.detail.offsetTop > this.parts.rows.offsetTop && this.parts.detail.scrollIntoView();
    return el("a", {class: "row", href: link(choiceOf(item)), "aria-current": chosen && "true", click},
      el("b", {}, item.name),
      quiet(this.kind.amount(item), item.idle && el("span", {class: "warn"}, " · ", ago(item.window_end))),
      chips(item.attributes));
  }

  #whyEmpty(status) {
    const {name, rule} = this.kind;
    if (!status.rules.some(r => r.path.startsWith(rule))) return ["This component has no ", code(rule), ` rule. Add one to see ${name} here.`];
    if (!status.window_end) return `No window has closed yet. The ${name} appear as soon as the first does.`;
    if (place().filter?.trim()) return `No ${name} match all the words of the filter.`;
    return `The last window had no ${name}. The overview shows whether any input matches the rules.`;
  }

  async #showDetail(get, status) {
    const {stamp, detail, form, fault} = this.parts, {id, metric, unit, attributes, tenant} = place();
    const faults = new Map();
    // A field that is at fault is left out of the question, and all the others still count.
    const ask = async (...parameters) => {
      const sound = parameters.map(some => Object.fromEntries(Object.entries(some).filter(([name]) => !faults.has(name))));
      try {
        return await get(this.kind.path, {id: faults.has("id") ? "0" : id, name: metric, unit, attributes, tenant, idle: true}, ...sound);
      } catch (error) {
        if (!error.parameter || faults.has(error.parameter)) throw error;
        faults.set(error.parameter, error.message);
        return ask(...parameters);
      }
    };
    const asked = location.hash, item = await orGone(this.kind.showDetail(ask, this.parts));
    this.#shown = item ?? this.#shown;
    // A click changes the address before the page is told of it.
    if (item && location.hash === asked) settle(choiceOf(item));
    if (!this.#shown) return this.#showName("It is not in the last window. It shows here as soon as it is back.");

    for (const field of form.elements) field.ariaInvalid = faults.has(field.dataset.parameter ?? field.name);
    fill(fault, [...faults.values()].map(message => el("p", {}, `Left out: ${message}`)));
    form.inert = !item;
    const old = !item || item.idle, end = this.#shown.window_end;
    const restarted = !item && Date.parse(status.started) > Date.parse(end);
    detail.classList.toggle("old", old);
    fill(stamp, old ? "Old figures, from the window that closed at " : "The window that closed at ", at(end), ". ",
      old && (restarted ? "The collector has restarted since, and has had nothing of it." : "Later windows have had nothing of it."));
  }

  #showName(why) {
    const {head, body, stamp, detail} = this.parts, {metric, attributes} = place();
    fill(head, el("h2", {}, el("bdi", {}, metric)), quiet(el("bdi", {}, attributes)), empty(why));
    fill(stamp);
    detail.classList.remove("old");
    body.hidden = true;
  }
}
