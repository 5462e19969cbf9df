// A list of series or rankings, with the chosen one beside it.

import {$, chips, el, empty, fill, note, pager} from "./dom.js";
import {Refusal, link, place, refresh, settle, watch} from "./state.js";

const pageSize = 50;

export class Browser {
  #offset = 0;
  #scope;

  // kind has: name, of its section and its list in the API; rule, the option that makes them;
  // amount(item); and showDetail(get, id, parts).
  constructor(kind) {
    this.kind = kind;
    const part = selector => $(`#${kind.name} ${selector}`);
    this.parts = {
      listForm: part(".list form"), rows: part(".rows"),
      detail: part(".detail"), head: part(".head"), body: part(".body"), form: part(".body form"), fault: part(".fault"),
    };
    watch(this.parts.listForm, () => { this.#offset = 0; });
  }

  async show(get, status, component) {
    const {rows, detail, listForm} = this.parts, {tenant, rule} = place();
    const scope = JSON.stringify([component, tenant, rule]);
    if (scope !== this.#scope) {
      // What belongs to one tenant must never stand under the name of another.
      this.#scope = scope;
      this.#offset = 0;
      fill(rows, empty("Waiting for the window."));
      detail.hidden = true;
    }
    if (status.flushing) return;

    const read = () => get(this.kind.name, listForm, {tenant, rule, offset: this.#offset, limit: pageSize});
    let page = await read();
    if (page.items.length === 0 && page.total > 0) {
      this.#offset = 0;
      page = await read();
    }
    if (!place().id && page.items.length > 0) settle({id: page.items[0].id});
    fill(rows,
      rule && note("Only ", el("code", {}, status.rules[rule]?.path ?? rule), ". ", el("a", {href: link({rule: undefined})}, "Show all rules")),
      page.total === 0 ? empty(this.#whyEmpty(status)) : [
        el("div", {class: "scroll"}, page.items.map(item => this.#row(item))),
        pager(page, pageSize, offset => this.#turn(offset)),
      ]);
    if (place().id) await this.#showDetail(get, place().id);
    detail.hidden = !place().id;
  }

  #turn(offset) {
    this.#offset = offset;
    $(".scroll", this.parts.rows).scrollTo(0, 0);
    refresh();
  }

  #row(item) {
    return el("a", {class: "row", href: link({id: item.id}), "aria-current": item.id === place().id && "true"},
      el("b", {}, item.name), el("span", {class: "quiet"}, this.kind.amount(item)), chips(item.attributes));
  }

  #whyEmpty(status) {
    const {name, rule} = this.kind;
    if (!status.rules.some(r => r.path.startsWith(rule))) return ["This component has no ", el("code", {}, rule), ` rule. Add one to see ${name} here.`];
    if (!status.window_end) return `No window has closed yet. The ${name} appear as soon as the first does.`;
    if (this.parts.listForm.elements.filter.value.trim()) return `No ${name} match all the words of the filter.`;
    return `The last window had no ${name}. The overview shows whether any input matches the rules.`;
  }

  async #showDetail(get, id) {
    const {head, body, fault} = this.parts;
    try {
      await this.kind.showDetail(get, id, this.parts);
      fill(fault);
    } catch (error) {
      if (!(error instanceof Refusal) || ![400, 404].includes(error.status)) throw error;
      if (error.status === 400 && !error.message.startsWith("id ")) {
        fill(fault, error.message);
        // The question is at fault, and the one chosen must still be the one shown.
        await this.kind.showDetail((path, chosen) => get(path, chosen), id, this.parts);
        return;
      }
      fill(head, empty(error.message));
      body.hidden = true;
    }
  }
}
