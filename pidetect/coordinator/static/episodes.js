// Joins starts with their ends, and shows them as a list and as one lane for each camera.

import { chip, el, percent } from "./dom.js";
import { clock, day, inNaturalOrder, now, span } from "./format.js";

const MAX_LANES = 8;
const SHORTEST_AXIS_SECONDS = 30;
const RECENT_SECONDS = 600;
const FAR_AHEAD_SECONDS = 3600;

/** Newest first. `cameras` tells a start that is still going on from one whose end is not in the list. */
export function episodesOf(events, cameras) {
  const joined = new Map();
  for (const event of events) {
    const change = event.type === "scene_change";
    const key = JSON.stringify([event.camera, event.zone, event.episode ?? event.id, change && event.id]);
    const episode = joined.get(key) ?? { camera: event.camera, zone: event.zone, change };
    if (event.type === "end")
      Object.assign(episode, { ended: true, duration: event.duration, ending: event.reason });
    episode.start = event.time - (event.type === "end" ? (event.duration ?? 0) : 0);
    episode.uncertain ||= event.time_uncertain;
    joined.set(key, episode);
  }
  const episodes = [...joined.values()].sort((a, b) => b.start - a.start);
  markOngoing(episodes, cameras);
  return episodes;
}

function markOngoing(episodes, cameras) {
  const place = (name, zone) => JSON.stringify([name, zone]);
  const moving = new Set(
    cameras.flatMap(({ camera, motion, zones_in_motion: zones }) =>
      [...zones, ...(motion ? [null] : [])].map((zone) => place(camera, zone)),
    ),
  );
  for (const episode of episodes) {
    if (!episode.change)
      episode.ongoing = moving.delete(place(episode.camera, episode.zone)) && !episode.ended;
  }
}

export function listOf(episodes) {
  const days = new Map();
  for (const episode of episodes) {
    const title = day(episode.start);
    if (!days.has(title)) days.set(title, el("ol"));
    days.get(title).append(rowOf(episode));
  }
  return [...days].map(([title, rows]) => el("div", {}, el("h3", {}, title), rows));
}

function rowOf(episode) {
  const what = episode.change ? [chip("Scene change", "warn")] : ["Motion"];
  if (episode.zone !== null) what.push(" in ", chip(episode.zone, "active"));
  if (episode.ending && episode.ending !== "quiet") {
    what.push(el("span", { className: "muted" }, ` · cut short: ${episode.ending.replaceAll("_", " ")}`));
  }
  const doubt = episode.uncertain
    ? { className: "uncertain", title: "The camera's clock was not synchronised" }
    : {};
  const length = typeof episode.duration === "number" ? span(episode.duration) : "";
  return el(
    "li",
    { className: "episode" },
    el("time", doubt, clock(episode.start)),
    el("b", { title: episode.camera }, episode.camera),
    el("span", {}, ...what),
    el("span", { className: "muted" }, episode.ongoing ? chip("Ongoing", "dot active") : length),
  );
}

const endOf = (episode) => (episode.ongoing ? now() : episode.start + (episode.duration ?? 0));

/** Lanes for the cameras with the newest events. The axis reaches the present, unless all is long past. */
export function lanesOf(all) {
  // One camera whose clock is far ahead would squeeze all the others into a corner.
  const episodes = all.filter((episode) => episode.start < now() + FAR_AHEAD_SECONDS);
  if (!episodes.length) return [];
  const latest = Math.max(...episodes.map(endOf));
  const to = latest > now() - RECENT_SECONDS ? Math.max(latest, now()) : latest;
  const from = Math.min(episodes.at(-1).start, to - SHORTEST_AXIS_SECONDS);

  function mark(episode) {
    const className = episode.change ? "scene-change" : episode.zone === null ? "" : "in-zone";
    const title = [clock(episode.start), episode.zone].join(" ");
    const element = el("i", { className, title });
    element.style.left = `min(${percent((episode.start - from) / (to - from))}, 100% - 3px)`;
    element.style.width = percent(Math.max(0, endOf(episode) - episode.start) / (to - from));
    return element;
  }

  const names = [...new Set(episodes.map((episode) => episode.camera))]
    .slice(0, MAX_LANES)
    .sort(inNaturalOrder);
  const lanes = names.flatMap((name) => [
    el("span", {}, name),
    el("div", { className: "lane" }, ...episodes.filter((episode) => episode.camera === name).map(mark)),
  ]);
  const tick = (time) => el("span", {}, day(from) === day(to) ? clock(time) : day(time));
  return [...lanes, el("div", { className: "axis" }, ...[from, (from + to) / 2, to].map(tick))];
}
