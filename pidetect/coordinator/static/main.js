// Shows the view that the address names, and keeps it and the header up to date from the stream.

import { activityView } from "./activity.js";
import { camerasView } from "./cameras.js";
import { detailsDialog } from "./details.js";
import { byId, chip, el, fill } from "./dom.js";
import { eventsView } from "./events.js";
import { fleet } from "./fleet.js";
import { count, inNaturalOrder, number, sentence, span, traffic } from "./format.js";
import { inMotion, needsAttention, stateOf } from "./health.js";
import { objectsView } from "./objects.js";
import { replayDialog } from "./replay.js";
import { linkTo, linkWithoutDialog, onRoute, route } from "./route.js";
import { openStream } from "./stream.js";

/** A view has `open(parameters)`, for when those change, and `update()`, for when the fleet does. */
const views = { cameras: camerasView, events: eventsView, activity: activityView, objects: objectsView };
const dialogs = [detailsDialog, replayDialog];
/** The address that each view was last opened with, and how far it was scrolled. */
const lastSeen = new Map();
let shown;

camerasView.watch = openStream({
  fleet({ cameras, health }) {
    // After a flood of names, the cameras that have proved real come first.
    const rank = (camera) => (health.dropped_names && !camera.established ? 1 : 0);
    cameras.sort((a, b) => rank(a) - rank(b) || inNaturalOrder(a.camera, b.camera));
    update({ cameras });
  },
  health: (health) => update({ health, reachable: true }),
  foreground: (frame) => camerasView.show(frame),
  lost: () => update({ reachable: false }),
});

history.scrollRestoration = "manual";
byId("skip").onclick = () => document.querySelector("main").focus();
onRoute(() => {
  const { view } = route();
  const link = linkWithoutDialog();
  if (shown) lastSeen.get(shown).scroll = window.scrollY;
  for (const section of document.querySelectorAll("[data-view]")) {
    section.hidden = section.dataset.view !== view;
  }
  if (lastSeen.get(view)?.link !== link) {
    lastSeen.set(view, { link, scroll: 0 });
    views[view].open(route());
  }
  for (const tab of document.querySelectorAll("[data-tab]")) {
    const isCurrent = tab.dataset.tab === view;
    tab.ariaCurrent = isCurrent ? "page" : null;
    tab.href = (!isCurrent && lastSeen.get(tab.dataset.tab)?.link) || linkTo(tab.dataset.tab);
  }
  document.title = `${sentence(view)} · pidetect`;
  shown = view;
  for (const dialog of dialogs) dialog.open();
  update();
  window.scrollTo(0, lastSeen.get(view).scroll);
});

function update(news = {}) {
  Object.assign(fleet, news);
  document.body.classList.toggle("stale", fleet.stale);
  fill(byId("summary"), ...summary());
  fill(byId("trouble"), trouble());
  fill(byId("totals"), totals().filter(Boolean).join(" · "));
  for (const part of [views[shown], ...dialogs]) part.update();
}

function trouble() {
  if (!fleet.reachable) {
    return "The coordinator cannot be reached, so this page is out of date. Trying again…";
  }
  const problems = (fleet.health?.problems ?? []).map((problem) => `${sentence(problem)}.`);
  return [...problems, fleet.stale ? "This page is out of date." : ""].join(" ").trim();
}

function summary() {
  if (fleet.stale) return [chip("Out of date", "dot bad")];
  if (!fleet.cameras) return [];
  const share = (test) => fleet.cameras.filter(test).length;
  const [moving, troubled] = [share(inMotion), share(needsAttention)];
  const online = share((camera) => stateOf(camera).online);
  const link = (filter, ...words) => el("a", { href: linkTo("cameras", filter) }, chip(...words));
  return [
    link({}, `${number(online)} of ${number(fleet.cameras.length)} online`, online ? "dot ok" : "dot"),
    troubled > 0 &&
    link({ troubled: "on" }, `${number(troubled)} ${troubled === 1 ? "needs" : "need"} attention`, "warn"),
    moving > 0 && link({ moving: "on" }, `${number(moving)} in motion`, "active"),
  ];
}

function totals() {
  const { cameras, health, stale } = fleet;
  if (!cameras || !health) return [];
  const total = (key) => cameras.reduce((sum, camera) => sum + camera[key], 0);
  return [
    `pidetect ${health.version}`,
    !stale && `${number(total("messages_per_second"))} messages/s, ${traffic(total("bytes_per_second"))}`,
    `events are kept for ${span(health.retention_days * 86400)}`,
    health.rejected && `${count(health.rejected, "bad message")} dropped`,
    health.dropped_names && `${count(health.dropped_names, "name")} dropped for want of room`,
  ];
}
