// Builds the page from nodes, never from markup, so that text from the network stays text.

export function el(tag, props = {}, ...children) {
  const element = Object.assign(document.createElement(tag), props);
  element.append(...children);
  return element;
}

export const byId = (id) => document.getElementById(id);

export const chip = (text, classes = "") => el("span", { className: `chip ${classes}` }, text);

/** Replaces the children only if they would look different, which keeps selections and spares screen readers. */
export function fill(parent, ...children) {
  const fresh = el(parent.tagName, {}, ...children);
  if (fresh.innerHTML !== parent.innerHTML) parent.replaceChildren(...fresh.childNodes);
}

export const percent = (share) => `${100 * share}%`;
