// How the page asks the collector.

import {setClock} from "./clock.js";
import {sentence} from "./format.js";
import {query} from "./state.js";

const patience = 10_000;

export class Refusal extends Error {
  constructor(status, {error = `the server answered ${status} with no figures`, parameter} = {}) {
    super(parameter ? `${error}.` : sentence(error));
    Object.assign(this, {status, parameter});
  }
}

// orGone turns "not found" into undefined.
export const orGone = answer => answer.catch(error => {
  if (error.status !== 404) throw error;
});

let answers = new Map();

// reader returns a function that reads the API until signal ends it. While paused, a question gets the answer that it last had.
export function reader(signal, paused) {
  if (!paused) answers = new Map();
  return async (path, ...parameters) => {
    const address = `api/${path}?${parameters.map(query).filter(some => some.size > 0).join("&")}`;
    if (paused && answers.has(address)) return answers.get(address);
    const response = await fetch(address, {signal: AbortSignal.any([signal, AbortSignal.timeout(patience)])});
    const body = await response.json().catch(() => undefined);
    signal.throwIfAborted();
    if (!response.ok || !body) throw new Refusal(response.status, body);
    if (body.now) setClock(body.now);
    answers.set(address, body);
    return body;
  };
}
