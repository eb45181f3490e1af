// The dialog with all that is known of one camera.

import { byId, el, fill, terms } from "./dom.js";
import { fleet } from "./fleet.js";
import { moment, number, span, traffic } from "./format.js";
import { concernsOf, gapsInWords, skewInWords, stateOf } from "./health.js";
import { bindDialog } from "./route.js";

const follow = bindDialog(byId("details"), "details");
let name;

export const detailsDialog = {
  open() {
    name = follow();
  },

  update() {
    if (name === undefined) return;
    const camera = fleet.camera(name);
    const rows = camera ? rowsOf(camera, stateOf(camera)) : [["State", fleet.cameras && "Not listed"]];
    fill(byId("details-title"), name);
    fill(
      byId("details-concerns"),
      ...(camera ? concernsOf(camera) : []).map(({ text }) => el("li", {}, text)),
    );
    fill(byId("details-list"), ...terms(rows));
  },
};

/** A value in words, unless the camera has not reported it. */
const said = (value, say) => value !== null && say(value);

function rowsOf(camera, { word, online, running }) {
  const whileRunning = [
    ["Leading method", camera.mode],
    ["Because", camera.reason],
    ["Frame rate", said(camera.fps, (fps) => `${number(fps)} fps`)],
    ["Time per frame", said(camera.frame_ms, (ms) => `${number(ms)} ms`)],
    ["Messages", `${number(camera.messages_per_second)}/s, ${traffic(camera.bytes_per_second)}`],
  ];
  const whileOnline = [
    ["Events waiting", said(camera.queued_events, number)],
    ["Clock", said(camera.clock_skew, (skew) => (Math.abs(skew) < 0.1 ? "in step" : skewInWords(skew)))],
    ["Temperature", said(camera.temperature, (celsius) => `${number(celsius)} °C`)],
    ["Started", camera.uptime > 0 && moment(camera.time - camera.uptime)],
  ];
  return [
    ["State", word],
    ["Last heard", !fleet.stale && said(camera.silence, (seconds) => `${span(seconds)} ago`)],
    ...(running ? whileRunning : []),
    ...(online ? whileOnline : []),
    ["Picture", said(camera.width, (width) => `${width} × ${camera.height}`)],
    ["Frames dropped", said(camera.dropped, number)],
    ["Messages lost", number(camera.lost_messages)],
    ["Events missing", camera.event_holes.length ? `seq ${gapsInWords(camera.event_holes)}` : "none"],
    ["Remote control", camera.remote.join(", ") || "off"],
    ["Version", camera.version],
  ];
}
