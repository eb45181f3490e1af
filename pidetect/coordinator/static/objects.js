// The objects panel: the same object, seen by these cameras at these times.

import { ask } from "./api.js";
import { chip, el, fill } from "./dom.js";
import { ago, clock, count, day } from "./format.js";

const POLL_MS = 2000;
const SHOWN_OBJECTS = 20;
const SHOWN_SIGHTINGS = 4;

export function mountObjects(element) {
  async function poll() {
    try {
      if (!document.hidden) fill(element, ...panel(await (await ask("api/objects")).json()));
    } catch {
      // The page's header already says when the coordinator is out of reach.
    }
    setTimeout(poll, POLL_MS);
  }
  poll();
}

function panel(objects) {
  if (!objects.length) {
    const advice = "None yet. A camera describes what passes it when publish.descriptors is on.";
    return [el("p", { className: "empty" }, advice)];
  }
  const recognised = objects.filter((object) => object.sightings.length > 1);
  const once = objects.length - recognised.length;
  const notes = [
    recognised.length > SHOWN_OBJECTS && `The latest ${SHOWN_OBJECTS} of ${recognised.length} recognised.`,
    once && `${count(once, recognised.length ? "other object" : "object")} seen only once so far.`,
  ];
  return [
    el("ul", { className: "objects" }, ...recognised.slice(0, SHOWN_OBJECTS).map(entry)),
    el("p", { className: "objects-note muted" }, notes.filter(Boolean).join(" ")),
  ];
}

function entry({ id, cameras, last, sightings }) {
  const earlier = sightings.length - SHOWN_SIGHTINGS;
  return el(
    "li",
    {},
    el("h3", {}, `Object ${id}`, el("span", { className: "muted" }, ago(last))),
    el("p", { className: "objects-cameras" }, "Seen by", ...cameras.map((name) => chip(name))),
    el(
      "ol",
      {},
      ...sightings.slice(0, SHOWN_SIGHTINGS).map(sighting),
      ...(earlier > 0 ? [el("li", { className: "muted" }, `and ${count(earlier, "earlier sighting")}`)] : []),
    ),
  );
}

const sighting = ({ camera, first }) =>
  el("li", {}, el("span", { className: "muted" }, `${day(first)} ${clock(first)}`), el("span", {}, camera));
