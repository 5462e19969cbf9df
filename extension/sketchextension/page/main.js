import {$, el, fill, quiet} from "./dom.js";
import {duration} from "./format.js";
import {showOverview} from "./overview.js";
import {rankings} from "./rankings.js";
import {showSampling} from "./sampling.js";
import {series} from "./series.js";
import {Refusal, link, place, reader, refresh, settle, watch} from "./state.js";

const refreshEvery = 3000, tenantsListed = 200;
const views = {overview: "Overview", series: "Series", rankings: "Rankings"};
const flushing = "A flush is under way, so the last window cannot be read and anything shown of it may be old. " +
  "Counts and limits are current.";

const tab = (href, current, ...text) => el("a", {href, "aria-current": current && "page"}, text);

function reveal(id) {
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== id;
  $("#bar").hidden = !Object.hasOwn(views, id);
}

// show draws the page, and returns what its user should be told.
async function show(get) {
  const components = await get("components");
  const chosen = components.find(c => c.key === place().component) ?? components[0];
  fill($("#components"), components.map(c => {
    const twin = c.key.split(`:${c.role}:`)[1];
    return tab(`#${new URLSearchParams({component: c.key})}`, c === chosen, el("b", {}, c.id), ` ${c.kind} · ${c.role}`, twin && quiet(` (${twin})`));
  }));
  if (!chosen) return reveal("nothing");

  const getOwn = (path, ...parameters) => get(path, {component: chosen.key}, ...parameters);
  if (chosen.role !== "sampling") return showEngine(getOwn, chosen.key);
  reveal("sampling");
  return showSampling(getOwn);
}

async function showEngine(get, key) {
  const status = await get("status");
  const view = Object.hasOwn(views, place().view) ? place().view : "overview";
  fill($("#views"), Object.entries(views).map(([id, name]) => tab(link({view: id, id: undefined, rule: undefined}), id === view, name)));
  const every = duration(status.interval_seconds);
  if (status.window_end) fill($("#window"), `Windows of ${every}; the last closed at ${new Date(status.window_end).toLocaleTimeString()}`);
  else fill($("#window"), status.flushing ? `Windows of ${every}` : `The first window closes within ${every}`);
  reveal(view);

  if (view === "overview") {
    $("#tenancy").hidden = true;
    showOverview(status);
  } else {
    if (!status.flushing) await showTenants(get);
    await {series, rankings}[view].show(get, status, key);
  }
  return status.flushing && flushing;
}

async function showTenants(get) {
  const filter = $("#tenant-filter");
  const {items, total} = await get("tenants", {limit: tenantsListed, filter: filter.value});
  if (place().tenant === undefined && items.length > 0) settle({tenant: items[0].key});
  const chosen = place().tenant ?? "";
  const name = t => (t.label.includes("=(hidden)") ? `${t.label} #${t.key.slice(0, 6)}` : t.label || "No metadata");
  fill($("#tenant"),
    !items.some(t => t.key === chosen) && el("option", {value: chosen}, chosen ? `#${chosen.slice(0, 6)}` : "No metadata"),
    items.map(t => el("option", {value: t.key}, name(t))),
    total > items.length && el("option", {disabled: true}, `${total - items.length} more: find them by name`));
  $("#tenant").value = chosen;
  filter.hidden = !filter.value && total <= 20;
  $("#tenancy").hidden = !chosen && !filter.value && items.every(t => !t.key);
}

function explain(error) {
  if (error instanceof Refusal) return error.status === 503 ? flushing : error.message;
  console.error(error);
  return "The collector does not answer, so what is shown may be old.";
}

let running, timer;

async function update() {
  running?.abort();
  clearTimeout(timer);
  const {signal} = running = new AbortController();
  document.body.ariaBusy = true;
  const notice = await show(reader(signal)).catch(error => signal.aborted || explain(error));
  if (signal.aborted) return;
  fill($("#notice"), notice);
  $("#notice").hidden = !notice;
  document.body.ariaBusy = false;
  if ($("#live").checked && !document.hidden) timer = setTimeout(update, refreshEvery);
}

addEventListener("refresh", update);
addEventListener("hashchange", update);
document.addEventListener("visibilitychange", () => $("#live").checked && !document.hidden && refresh());
$("#live").addEventListener("change", event => (event.target.checked ? refresh() : clearTimeout(timer)));
$("#tenant").addEventListener("change", event => { location.hash = link({tenant: event.target.value, id: undefined}); });
watch($("#tenant-filter"));
update();
