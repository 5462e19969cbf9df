import {prepareAdvice, showAdvice} from "./advice.js";
import {Refusal, reader} from "./api.js";
import {at, collectorTime} from "./clock.js";
import {$, el, fill, quiet} from "./dom.js";
import {duration} from "./format.js";
import {showOverview} from "./overview.js";
import {delays} from "./problems.js";
import {rankings} from "./rankings.js";
import {showSampling} from "./sampling.js";
import {series} from "./series.js";
import {linkToView, place, query, refresh, settle} from "./state.js";
import {showTenants} from "./tenants.js";

// The page refreshes once a window, within these limits in milliseconds.
const leastPause = 1000, mostPause = 3000, resizePause = 200;
let pause = mostPause;
const views = {overview: "Overview", series: "Series", rankings: "Rankings", advice: "Advice"}, browsers = {series, rankings};
const flushing = "A flush is under way, so the last window cannot be read and anything shown of it may be old. Counts and limits are current.";
const live = $("#live");

const tab = (href, current, ...text) => el("a", {href, "aria-current": current && "page"}, text);
const currentView = () => (Object.hasOwn(views, place().view) ? place().view : "overview");

function reveal(id) {
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== id;
  $("#bar").hidden = !Object.hasOwn(views, id);
}

// show draws the page, and returns the notices for its user.
async function show(get) {
  const components = await get("components");
  if (!place().component && components.length > 0) settle({component: components[0].key});
  const chosen = components.find(c => c.key === place().component);
  fill($("#components"), components.map(c => {
    const twin = c.key.split(`:${c.role}:`)[1];
    return tab(`#${query({component: c.key})}`, c === chosen, el("b", {}, c.id), ` ${c.kind} · ${c.role}`, twin && quiet(` (${twin})`));
  }));
  if (!chosen) {
    reveal(components.length === 0 && "nothing");
    return [components.length > 0 && `The component ${place().component} is not running. Choose one above.`];
  }

  const getOwn = (path, ...parameters) => get(path, {component: chosen.key}, ...parameters);
  if (chosen.role !== "sampling") return showEngine(getOwn);
  const notice = await showSampling(getOwn);
  reveal("sampling");
  return [notice];
}

async function showEngine(get) {
  const status = await get("status"), view = currentView();
  fill($("#views"), Object.entries(views).map(([id, name]) => tab(linkToView(id), id === view, name)));
  pause = Math.max(leastPause, Math.min(1000 * status.interval_seconds, mostPause));
  const every = duration(status.interval_seconds);
  if (status.window_end) fill($("#window"), `Windows of ${every}; the last closed at `, at(status.window_end));
  else fill($("#window"), status.flushing ? `Windows of ${every}` : `The first window closes within ${every}`);
  reveal(view);

  const notices = [status.flushing && flushing, status.dry_run && "This is a dry run: metrics pass untouched, and nothing that is shown here is sent."];
  if (view === "overview") {
    $("#tenancy").hidden = true;
    showOverview(status);
    return notices;
  }
  if (status.flushing) return notices;
  const tenant = await showTenants(get);
  await (view === "advice" ? showAdvice(get, status, tenant.key) : browsers[view].show(get, status));
  return [...notices, tenant.notice, ...delays(status).map(p => [el("b", {}, p.title, ". "), p.details, " ", p.remedy])];
}

function explain(error) {
  if (error instanceof Refusal) return error.status === 503 ? flushing : `${error.message} What is shown may be old.`;
  console.error(error);
  return ["The collector does not answer, so what is shown is old.", answered && [" It last answered at ", at(answered), "."]];
}

let running, timer, answered;

async function update() {
  running?.abort();
  clearTimeout(timer);
  const {signal} = running = new AbortController();
  document.body.ariaBusy = true;
  browsers[currentView()]?.prepare();
  prepareAdvice();
  let failed = false;
  const notices = await show(reader(signal, !live.checked)).catch(error => {
    failed = true;
    return [signal.aborted || explain(error)];
  });
  if (signal.aborted) return;
  if (!failed && live.checked) answered = collectorTime();
  if (!live.checked) notices.unshift(["Paused", answered && [" at ", at(answered)], ". What you open or ask anew comes from the latest window."]);
  fill($("#notice"), notices.filter(Boolean).map(notice => el("p", {}, notice)));
  $("#notice").hidden = !notices.some(Boolean);
  document.body.classList.toggle("away", failed);
  document.body.ariaBusy = false;
  if (live.checked && !document.hidden) timer = setTimeout(update, pause);
}

addEventListener("refresh", update);
addEventListener("hashchange", update);
addEventListener("resize", () => {
  clearTimeout(timer);
  timer = setTimeout(update, resizePause);
});
document.addEventListener("visibilitychange", () => live.checked && !document.hidden && refresh());
live.addEventListener("change", update);
update();
