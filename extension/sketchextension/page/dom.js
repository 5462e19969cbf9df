// Every element is made here, and every string becomes a text node: none is ever read as markup.

import {number} from "./format.js";

export const $ = (selector, within = document) => within.querySelector(selector);

const present = children => children.flat(Infinity).filter(child => child || child === 0);

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

// A sender's text stands in a bdi. These characters would reverse it or hide in it, so that one value could pass for another.
const unseen = /[\u200b\u202a-\u202e\u2066-\u2069\ufeff]/g;
const spelt = child => (typeof child === "string" ? child.replace(unseen, c => `\\u${c.codePointAt(0).toString(16)}`) : child);

export const el = (tag, attributes, ...children) => build(document.createElement(tag), attributes, tag === "bdi" ? children.map(spelt) : children);

export const svg = (tag, attributes, ...children) => build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// fill leaves an unchanged node alone, and carries scrolling and focus over to a changed one. It tells which it was.
export function fill(node, ...children) {
  const next = build(node.cloneNode(false), {}, children);
  if (next.isEqualNode(node)) return false;
  const controls = () => [...node.querySelectorAll("a, button")];
  const focused = controls().indexOf(document.activeElement), scrolled = $(".scroll", node)?.scrollTop ?? 0;
  node.replaceChildren(...next.childNodes);
  controls()[focused]?.focus({preventScroll: true});
  $(".scroll", node)?.scrollTo(0, scrolled);
  return true;
}

export const quiet = (...text) => el("span", {class: "quiet"}, text);
export const code = text => el("code", {}, el("bdi", {}, text));
export const alarming = n => el("span", {class: n > 0 && "warn"}, number(n));
export const joined = (items, between = ", ") => items.map((item, i) => [i > 0 && between, item]);
export const note = (...text) => el("p", {class: "note"}, text);
export const empty = (...text) => el("p", {class: "empty"}, text);
export const card = (title, ...body) => el("div", {class: "card"}, el("h2", {}, title), body);

export function value(attribute) {
  if (attribute.level === "absent") return quiet("(absent)");
  return el("bdi", {title: `${attribute.type}, on the ${attribute.level}`}, attribute.value || quiet("(empty)"));
}

export const chips = attributes =>
  el("div", {class: "chips"}, attributes.map(a => el("span", {}, quiet(el("bdi", {}, a.key), "="), value(a))));

export const figures = (pairs, style = "") =>
  el("dl", {class: `figures ${style}`}, pairs.map(([name, figure]) => el("div", {}, el("dt", {}, name), el("dd", {}, figure))));

// table takes columns of [heading, class, cell of a row], and leaves out those that are false.
// On a narrow screen a table of the class "stacks" gives each cell a line, and columns of the class "extra" are hidden.
export function table(wanted, rows, tableStyle = "") {
  const columns = wanted.filter(Boolean);
  return el("div", {class: `table ${tableStyle}`}, el("table", {},
    el("thead", {}, el("tr", {}, columns.map(([heading, style]) => el("th", {class: style}, heading)))),
    el("tbody", {}, rows.map(row => el("tr", {}, columns.map(([heading, style, cell]) => el("td", {class: style, "data-heading": heading}, cell(row))))))));
}

// meter draws a bar that is solid up to one fraction, and pale up to another.
export const meter = (sure, most = sure, style = "") => el("div", {class: `meter ${style}`},
  el("span", {style: {width: `${100 * sure}%`}}), el("span", {class: "doubt", style: {width: `${100 * (most - sure)}%`}}));

export function pager({total, offset, items}, limit, turn) {
  const button = (text, to, disabled) => el("button", {type: "button", disabled, click: () => turn(to)}, text);
  return el("div", {class: "pager"},
    el("span", {}, `${number(offset + 1)}–${number(offset + items.length)} of ${number(total)}`),
    total > limit && [button("Previous", Math.max(0, offset - limit), offset === 0), button("Next", offset + limit, offset + limit >= total)]);
}
