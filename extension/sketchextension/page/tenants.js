import {noChoice} from "./browser.js";
import {$, el, fill} from "./dom.js";
import {link, place, refresh, settle} from "./state.js";

const tenantsListed = 200, tenantsWithoutFilter = 20, maxFilter = 64;
const select = $("#tenant"), filter = $("#tenant-filter");

select.addEventListener("change", () => { location.hash = link({tenant: select.value, ...noChoice}); });
filter.addEventListener("input", refresh);

// The address has a tenant's name, or a key in its place if some of its metadata is hidden.
const isKey = name => /^[0-9a-f]{16}$/.test(name);
const caption = ({name, label = ""}) => (isKey(name) ? `${label} #${name.slice(0, 6)}`.trim() : name || "No metadata");

// showTenants returns the key of the chosen tenant, if it is known, and any notice for the page's user.
export async function showTenants(get) {
  const {items, total} = await get("tenants", {limit: tenantsListed, filter: filter.value, idle: true});
  const byKey = items.find(t => t.key === place().tenant);
  if (byKey || place().tenant === undefined && items.length > 0) settle({tenant: (byKey ?? items[0]).name});
  const chosen = place().tenant ?? "", listed = items.some(t => t.name === chosen);
  fill(select,
    [...listed ? [] : [{name: chosen}], ...items].map(t => el("option", {value: t.name}, caption(t))),
    total > items.length && el("option", {disabled: true}, `${total - items.length} more: find them by name`));
  select.value = chosen;
  filter.hidden = !filter.value && total <= tenantsWithoutFilter;
  $("#tenancy").hidden = !chosen && !filter.value && items.every(t => !t.name);
  const lost = !listed && isKey(chosen) && !filter.value && total === items.length;
  return {
    key: (listed ? items : (await get("tenants", {filter: chosen.slice(0, maxFilter), idle: true})).items).find(t => t.name === chosen)?.key,
    notice: lost && "This tenant is not known now. Its metadata is hidden, so a link to it lasts only until a restart: choose it from the list again.",
  };
}
