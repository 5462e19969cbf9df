import {alarming, card, code, el, meter, note, quiet, table} from "./dom.js";
import {bytes, number} from "./format.js";

const tenantsListed = 10;

// What recognises repeated requests belongs to no tenant, and comes under the empty one.
const isCommon = holder => holder.by_kind.repeats === holder.bytes;

export function limitsCard(all) {
  const amount = (limit, n) => (/_(bytes|mib)$/.test(limit.name) ? bytes(n) : number(n));
  const fullness = limit => Math.min(1, limit.used / limit.capacity);
  return card("Limits",
    table([
      ["Limit", "", limit => code(limit.name)],
      ["", "wide extra", limit => meter(fullness(limit), fullness(limit), fullness(limit) >= 0.9 ? "full" : "")],
      ["Used", "number", limit => amount(limit, limit.used)],
      ["Capacity", "number", limit => amount(limit, limit.capacity)],
      ["Hits", "number", limit => alarming(limit.hits)],
    ], all.filter(limit => limit.capacity > 0)),
    note("A hit is a time that a full limit changed what became of some data."));
}

export function memoryCard(holders = []) {
  const listed = holders.slice(0, tenantsListed), kinds = new Set(listed.flatMap(holder => Object.keys(holder.by_kind)));
  return kinds.size > 0 && card("Memory by tenant",
    table([
      ["Tenant", "", holder => (holder.tenant ? el("bdi", {}, holder.tenant) : quiet(isCommon(holder) ? "All tenants" : "No metadata"))],
      ["", "wide extra", holder => meter(holder.bytes / holders[0].bytes)],
      ...[...kinds].sort().map(kind => [kind[0].toUpperCase() + kind.slice(1).replace("_", "-"), "number", holder => bytes(holder.by_kind[kind] ?? 0)]),
      ["Total", "number", holder => el("b", {}, bytes(holder.bytes))],
    ], listed, "stacks"),
    holders.length > listed.length && note(`These are the ${tenantsListed} that hold the most.`));
}
