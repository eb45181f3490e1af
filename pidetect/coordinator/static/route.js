// The page's state lies in its address, as #view?name=value, so a link, a reload and Back all keep it.

import { query } from "./api.js";

const VIEWS = ["cameras", "events", "activity", "objects"];
const NO_DIALOG = { episode: null, details: null };

let previous;
let listener;

/** The view's name, and its parameters. */
export function route() {
  const [name, parameters] = location.hash.slice(1).split("?");
  return {
    ...Object.fromEntries(new URLSearchParams(parameters)),
    view: VIEWS.includes(name) ? name : VIEWS[0],
  };
}

export const linkTo = (view, parameters = {}) => `#${view}?${query(parameters)}`.replace(/\?$/, "");

/** The present address, with these parameters changed. */
export function linkWith(changes) {
  const { view, ...parameters } = route();
  return linkTo(view, { ...parameters, ...changes });
}

export const linkWithoutDialog = () => linkWith(NO_DIALOG);

/** With `replace`, Back skips the present address: for a change that comes key by key. */
export function go(link, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", link);
  previous = undefined;
  listener();
}

export function onRoute(callback) {
  listener = callback;
  window.onhashchange = ({ oldURL }) => {
    previous = new URL(oldURL).hash || linkTo(VIEWS[0]);
    callback();
  };
  callback();
}

/** Opens or closes a dialog as the address says. Closing it by hand takes it out of the address. */
export function bindDialog(dialog, parameter) {
  const isWanted = () => parameter in route();
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  dialog.onclose = () => {
    if (!isWanted() || dialog.open) return;
    if (previous === linkWithoutDialog()) history.back();
    else go(linkWithoutDialog(), { replace: true });
  };
  return () => {
    if (!isWanted()) dialog.close();
    else if (!dialog.open) dialog.showModal();
    return route()[parameter];
  };
}

/** Makes each field of a form the parameter of its name. Returns a function that fills the form in. */
export function bindForm(form) {
  const fields = [...form.elements].filter((field) => field.name);
  const valueOf = (field) => (field.type !== "checkbox" ? field.value : field.checked ? "on" : "");
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = ({ target }) => {
    const typed = target.tagName === "INPUT" && target.type !== "checkbox";
    const values = Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
    go(linkTo(route().view, values), { replace: typed });
  };
  return (parameters) => {
    for (const field of fields) {
      const value = parameters[field.name] ?? "";
      if (field.type === "checkbox") field.checked = Boolean(value);
      else if (field.value !== value) field.value = value;
    }
  };
}
