// A lane for each camera, with a mark for each episode, over a time axis.

import { el, percent } from "./dom.js";
import { date, moment, now, shortClock } from "./format.js";
import { linkWith } from "./route.js";

const DAY = 86400;
/** The seconds between the axis's labels are the first of these that leaves few enough. */
const TICK_STEPS = [
  ...[10, 30, 60, 300, 900, 1800],
  ...[1, 2, 3, 6, 12].map((hours) => hours * 3600),
  ...[1, 2, 7, 30, 90].map((days) => days * DAY),
];
const MAX_TICKS = 13;
const TICK_PIXELS = 56; // The room that a label needs.

/** The cells of the grid, from an answer of `api/lanes`. `pixels` is about the axis's width. */
export function lanesOf({ lanes, step }, { since, until }, pixels) {
  const place = (time) => (Math.min(Math.max(time, since), until) - since) / (until - since);

  function mark([id, start, end, type, zone]) {
    const className = type === "scene_change" ? "scene-change" : zone === null ? "" : "in-zone";
    const title = [moment(start), zone].join(" ");
    const element = el("a", { className, title, href: linkWith({ episode: id }), tabIndex: -1 });
    // A mark also stands for the episodes in the step before it, so none is narrower than a step.
    const width = Math.max(place(end ?? now()) - place(start), step / (until - since));
    element.style.left = percent(Math.min(place(start), 1 - width));
    element.style.width = percent(width);
    return element;
  }

  function tick([time, label]) {
    const element = el("span", {}, label);
    element.style.left = percent(place(time));
    return element;
  }

  const rows = lanes.flatMap(({ camera, marks }) => [
    el("a", { href: linkWith({ camera, lanes: null }), tabIndex: -1 }, camera),
    el("div", { className: "lane" }, ...marks.map(mark)),
  ]);
  return [
    ...rows,
    el(
      "div",
      { className: "axis" },
      ...ticksOf(since, until, Math.min(MAX_TICKS, pixels / TICK_PIXELS)).map(tick),
    ),
  ];
}

/** Round local times, each with its label. Midnight is labelled with its date. */
function ticksOf(since, until, most) {
  const least = (until - since) / most;
  const step = TICK_STEPS.find((seconds) => seconds >= least) ?? Math.ceil(least / DAY) * DAY;
  const offsetAt = (time) => -60 * new Date(time * 1000).getTimezoneOffset();
  const ticks = [];
  for (let local = Math.ceil((since + offsetAt(since)) / step) * step;; local += step) {
    const time = local - offsetAt(local - offsetAt(since));
    if (!(time + 0.8 * least <= until)) return ticks;
    ticks.push([time, local % DAY ? shortClock(time, step < 60) : date(time, until - since > 365 * DAY)]);
  }
}
