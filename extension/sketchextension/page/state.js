// What the page shows, and how it asks for it. The place is kept in the address, so that it can be linked to.

const patience = 10_000, typingPause = 200;

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const link = changes =>
  `#${new URLSearchParams(Object.entries({...place(), ...changes}).filter(([, value]) => value !== undefined))}`;

// settle records a choice that the page made for its user, so that a refresh does not make another.
export const settle = changes => history.replaceState(null, "", link(changes));

export const refresh = () => dispatchEvent(new Event("refresh"));

export class Refusal extends Error {
  constructor(status, message) {
    super(message.replace(/^(\w+)\b(?! is ")/, word => word[0].toUpperCase() + word.slice(1)) + ".");
    this.status = status;
  }
}

// reader returns a function that reads the API until signal ends it. Parameters are objects or forms.
export const reader = signal => async (path, ...parameters) => {
  const query = new URLSearchParams(parameters.flatMap(some =>
    some instanceof HTMLFormElement ? [...new FormData(some)] : Object.entries(some).filter(([, value]) => value !== undefined)));
  const response = await fetch(`api/${path}?${query}`, {signal: AbortSignal.any([signal, AbortSignal.timeout(patience)])});
  const body = await response.json().catch(() => undefined);
  signal.throwIfAborted();
  if (!response.ok || !body) throw new Refusal(response.status, body?.error ?? `the server answered ${response.status} with no figures`);
  return body;
};

// watch refreshes the page when a form changes, after calling changed.
export function watch(form, changed = () => {}) {
  let timer;
  const after = pause => {
    clearTimeout(timer);
    timer = setTimeout(() => { changed(); refresh(); }, pause);
  };
  form.addEventListener("input", event => after(event.inputType ? typingPause : 0));
  form.addEventListener("submit", event => { event.preventDefault(); after(0); });
}
