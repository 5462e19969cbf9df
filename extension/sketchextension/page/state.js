// What the page shows. All of it is kept in the address, so that a link or a reload shows the same.

const typingPause = 200;

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const query = parameters => new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== undefined));

export const link = changes => `#${query({...place(), ...changes})}`;

// linkToView leaves behind all that was chosen or typed within a view.
export const linkToView = (view, changes) => `#${query({component: place().component, view, tenant: place().tenant, ...changes})}`;

// settle changes the address without a step in the browser's history.
export const settle = changes => history.replaceState(null, "", link(changes));

export const refresh = () => dispatchEvent(new Event("refresh"));

// recall fills in a form from the address.
export function recall(form) {
  for (const field of form.elements) {
    const value = place()[field.name];
    if (field.type === "checkbox") field.checked = value === field.value;
    else field.value = value ?? field.options?.[0].value ?? "";
  }
}

const valueOf = field => (field.type === "checkbox" && !field.checked ? undefined : field.value || undefined);

// watch keeps a form and the address alike. When the form changes it calls changed, and refreshes the page.
export function watch(form, changed = () => {}) {
  let timer;
  const after = pause => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      settle(Object.fromEntries([...form.elements].map(field => [field.name, valueOf(field)])));
      changed();
      refresh();
    }, pause);
  };
  form.addEventListener("input", event => after(event.inputType ? typingPause : 0));
  form.addEventListener("submit", event => { event.preventDefault(); after(0); });
  addEventListener("hashchange", () => recall(form));
  recall(form);
}
