// The dialog with all that is known of one camera.

import { byId, el, fill } from "./dom.js";
import { clock, day, number, span, traffic } from "./format.js";
import { holesInWords, skewInWords, stateOf } from "./health.js";

const dialog = byId("details");
let shown;

/** A label, the value, and how to put it into words. A row without a value is left out. */
const rowsOf = (camera) => [
  ["State", stateOf(camera).word],
  ["Last heard", camera.silence, (seconds) => `${span(seconds)} ago`],
  ["Leading method", camera.mode || null],
  ["Because", camera.reason || null],
  ["Picture", camera.width, () => `${camera.width} × ${camera.height}`],
  ["Frame rate", camera.fps, (fps) => `${number(fps)} fps`],
  ["Time per frame", camera.frame_ms, (ms) => `${number(ms)} ms`],
  ["Frames dropped", camera.dropped, number],
  [
    "Messages",
    camera.messages_per_second,
    (rate) => `${number(rate)}/s, ${traffic(camera.bytes_per_second)}`,
  ],
  ["Messages lost", camera.lost_messages, number],
  ["Events waiting", camera.queued_events, number],
  ["Events missing", camera.event_holes, (holes) => (holes.length ? `seq ${holesInWords(holes)}` : "none")],
  ["Clock", camera.clock_skew, (skew) => (Math.abs(skew) < 0.1 ? "in step" : skewInWords(skew))],
  ["Temperature", camera.temperature, (celsius) => `${number(celsius)} °C`],
  ["Started", camera.uptime ? camera.time - camera.uptime : null, (time) => `${day(time)} ${clock(time)}`],
  ["Remote control", camera.remote.join(", ") || "off"],
  ["Version", camera.version || null],
];

export function openDetails(camera) {
  shown = camera.camera;
  dialog.showModal();
  updateDetails(camera);
}

export function updateDetails(camera) {
  if (!dialog.open || camera.camera !== shown) return;
  const rows = rowsOf(camera).filter(([, value]) => value !== null);
  fill(byId("details-title"), shown);
  fill(
    byId("details-list"),
    ...rows.flatMap(([label, value, say = String]) => [el("dt", {}, label), el("dd", {}, say(value))]),
  );
}
