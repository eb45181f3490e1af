// Connects the parts of the page to the stream.

import { byId, chip, fill } from "./dom.js";
import { count, inNaturalOrder, number, sentence, span, traffic } from "./format.js";
import { Grid } from "./grid.js";
import { needsAttention } from "./health.js";
import { mountObjects } from "./objects.js";
import { openStream } from "./stream.js";
import { Timeline } from "./timeline.js";

const timeline = new Timeline();
const watch = openStream({ onFleet, onLost, onFrame: (frame) => grid.show(frame) });
const grid = new Grid({ watch, showEvents: (name) => timeline.showCamera(name) });
mountObjects(byId("gallery"));

function onFleet({ cameras, health }) {
  // After a flood of names, the cameras that have proved real come first.
  const rank = (camera) => (health.dropped_names && !camera.established ? 1 : 0);
  cameras.sort((a, b) => rank(a) - rank(b) || inNaturalOrder(a.camera, b.camera));
  grid.update(cameras);
  timeline.update(cameras, health.stored_events);
  fill(byId("trouble"), health.problems.map((problem) => `${sentence(problem)}.`).join(" "));
  fill(byId("summary"), ...summaryOf(cameras));
  fill(byId("totals"), totalsOf(cameras, health).join(" · "));
}

function onLost() {
  grid.markStale();
  timeline.markStale();
  fill(byId("summary"), chip("Disconnected", "dot bad"));
  fill(byId("trouble"), "The coordinator cannot be reached, so this page is out of date. Trying again…");
}

function summaryOf(cameras) {
  const online = cameras.filter((camera) => camera.availability === "online").length;
  const moving = cameras.filter((camera) => camera.motion).length;
  const troubled = cameras.filter(needsAttention).length;
  return [
    moving ? chip(`${number(moving)} in motion`, "active") : "",
    troubled ? chip(`${number(troubled)} ${troubled === 1 ? "needs" : "need"} attention`, "warn") : "",
    chip(`${number(online)} of ${number(cameras.length)} online`, online ? "dot ok" : "dot"),
  ];
}

function totalsOf(cameras, health) {
  const total = (key) => cameras.reduce((sum, camera) => sum + camera[key], 0);
  return [
    `pidetect ${health.version}`,
    `${number(total("messages_per_second"))} messages/s, ${traffic(total("bytes_per_second"))}`,
    `events are kept for ${span(health.retention_days * 86400)}`,
    health.rejected && `${count(health.rejected, "bad message")} dropped`,
    health.dropped_names && `${count(health.dropped_names, "name")} dropped for want of room`,
  ].filter(Boolean);
}
