// Builds the page from nodes, never from markup, so that text from the network stays text.

/** Children that are false, null or undefined are left out. */
export function el(tag, props = {}, ...children) {
  const element = Object.assign(document.createElement(tag), props);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export const byId = (id) => document.getElementById(id);

export const chip = (text, classes = "") => el("span", { className: `chip ${classes}` }, text);

export const muted = (...children) => el("span", { className: "muted" }, ...children);

/** Replaces the children only if they would look different, which keeps focus and selections. */
export function fill(parent, ...children) {
  const fresh = el(parent.tagName, {}, ...children);
  if (fresh.innerHTML !== parent.innerHTML) parent.replaceChildren(...fresh.childNodes);
}

/** The terms and descriptions of a `dl`, from pairs. A pair without a value is left out. */
export const terms = (pairs) =>
  pairs
    .filter(([, value]) => value)
    .map(([label, value]) => el("div", {}, el("dt", {}, label), el("dd", {}, value)));

export const percent = (share) => `${(100 * share).toFixed(2)}%`;

/** Says something until the user dismisses it. */
export function notify(text) {
  const dismiss = el("button", { onclick: () => fill(byId("notice")) }, "OK");
  fill(byId("notice"), el("span", {}, text), dismiss);
}
