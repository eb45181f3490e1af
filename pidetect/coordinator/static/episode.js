// Episodes as cards, each with a thumbnail that opens its replay.

import { chip, el, fill, muted } from "./dom.js";
import { fleet } from "./fleet.js";
import { clock, count, day, span } from "./format.js";
import { KeyedList } from "./lists.js";
import { Picture } from "./picture.js";
import { linkWith } from "./route.js";
import { drawOverview, figuresOf, frameOf } from "./tracks.js";

/** Returns a function that shows episodes in `parent`, under a heading for each day. */
export function episodeList(parent) {
  const isHeading = (item) => typeof item === "string";
  const list = new KeyedList(
    parent,
    (item) => (isHeading(item) ? item : item.id),
    (item) => (isHeading(item) ? { element: el("h3", {}, item), update() {} } : new EpisodeCard()),
  );
  return (episodes) => list.show([...new Set(episodes.flatMap((episode) => [day(episode.start), episode]))]);
}

export function titleOf(episode) {
  if (episode.type === "scene_change") return [chip("Scene change", "warn")];
  return episode.zone === null ? ["Motion"] : ["Motion in ", chip(episode.zone, "active")];
}

export function lengthOf(episode) {
  if (episode.type === "scene_change") return "";
  if (episode.duration !== null) return span(episode.duration);
  return episode.ongoing && !fleet.stale ? chip("Ongoing", "dot active") : "No end received";
}

export const endingOf = ({ end, reason }) =>
  end !== null && reason && reason !== "quiet" && `cut short: ${reason.replaceAll("_", " ")}`;

export const nameOf = (object) => object.name ?? `Object ${object.id}`;

/** What a picture says in place of objects. */
export function captionOf(episode) {
  if (episode.type === "scene_change") return "The view changed";
  return !episode.tracks.length && !episode.photo && "No track";
}

class EpisodeCard {
  #picture = new Picture("Its objects' outlines and paths");
  #words = el("div");
  #episode;

  constructor() {
    this.element = el("a", { className: "episode" }, this.#picture.element, this.#words);
  }

  update(episode) {
    const doubt = { className: "uncertain", title: "The camera's clock was not synchronised" };
    const time = el("time", episode.time_uncertain ? doubt : {}, clock(episode.start));
    this.element.href = linkWith({ episode: episode.id });
    fill(
      this.#words,
      el("p", {}, el("b", {}, episode.camera), time),
      el("p", {}, el("span", {}, ...titleOf(episode)), muted(lengthOf(episode))),
      el("p", { className: "gist" }, gistOf(episode)),
    );
    if (episode === this.#episode) return;
    this.#episode = episode;
    const figures = figuresOf(episode);
    this.#picture.draw(
      frameOf(episode),
      (surface) => drawOverview(surface, episode, figures, { named: false }),
    );
    this.#picture.showPhoto(episode.photo);
    this.#picture.say(captionOf(episode));
  }
}

/** Who it was, and what they did, in a few words. */
function gistOf(episode) {
  const { tracks, recognised } = episode;
  const actions = tracks.flatMap((track) => track.actions);
  const names = (type, key) => [
    ...new Set(actions.filter((each) => each.type === type).map((each) => each[key])),
  ];
  const entered = names("enter", "zone").filter((zone) => zone !== episode.zone);
  const crossed = names("cross", "line");
  return [
    tracks.length && `${episode.more_tracks ? "Over " : ""}${count(tracks.length, "object")}`,
    ...new Set(recognised.map((object) => object.name)),
    entered.length && `entered ${entered.join(", ")}`,
    crossed.length && `crossed ${crossed.join(", ")}`,
    actions.some((each) => each.type === "still") && "stayed put",
    endingOf(episode),
  ]
    .filter(Boolean)
    .join(" · ");
}
