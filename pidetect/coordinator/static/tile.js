// One camera in the grid.

import { chip, el, fill, terms } from "./dom.js";
import { fleet } from "./fleet.js";
import { number, span, traffic } from "./format.js";
import { concernsOf, inMotion, stateOf } from "./health.js";
import { drawAreas, drawForeground } from "./layers.js";
import { Picture } from "./picture.js";
import { linkTo, linkWith } from "./route.js";
import { editZones } from "./zones.js";

export class Tile {
  inSight = false;
  #camera;
  #frame;
  #sight;
  #picture;
  #state = el("span");
  #figures = el("dl", { className: "figures" });
  #concerns = el("ul", { className: "concerns" });
  #details;

  /** `onSight` is called when the tile comes into sight or leaves it. */
  constructor(name, onSight) {
    const action = (tag, text, props) =>
      el(tag, { className: "button", ariaLabel: `${text} of ${name}`, ...props }, text);
    this.#picture = new Picture(`The foreground that ${name} sees`);
    this.#details = action("a", "Details");
    this.element = el(
      "article",
      { ariaLabel: name },
      el("header", {}, el("h3", {}, name), this.#state),
      this.#picture.element,
      this.#figures,
      this.#concerns,
      el(
        "footer",
        {},
        action("a", "Events", { href: linkTo("events", { camera: name }) }),
        action("a", "Activity", { href: linkTo("activity", { camera: name }) }),
        action("button", "Zones", { onclick: () => editZones(this.#camera) }),
        this.#details,
      ),
    );
    const look = (changes) => {
      this.inSight = changes.at(-1).isIntersecting;
      this.show(this.#frame);
      onSight();
    };
    this.#sight = new IntersectionObserver(look, { rootMargin: "200px" });
    this.#sight.observe(this.element);
  }

  update(camera) {
    const state = stateOf(camera);
    this.#camera = camera;
    this.element.className = `tile ${state.tone} ${state.running ? "" : "idle"} ${
      inMotion(camera) ? "moving" : ""
    }`;
    this.#details.href = linkWith({ details: camera.camera });
    fill(this.#state, chip(state.word, `dot ${state.tone}`));
    fill(this.#figures, ...terms(figuresOf(camera, state)));
    fill(this.#concerns, ...concernsOf(camera).map(concernRow));
    this.show(this.#frame);
  }

  /** Out of sight it gets no frames, and a camera that is not running sends none, so the last is dropped. */
  show(frame) {
    const camera = this.#camera;
    const { running } = stateOf(camera);
    const live = (this.#frame = this.inSight && running ? frame : undefined);
    if (!this.inSight) return;
    this.#picture.draw(live ?? camera, (surface) => {
      drawAreas(surface, camera, { active: running ? camera.zones_in_motion : [] });
      const drawn = live && drawForeground(surface, live);
      this.#picture.say(inMotion(camera) ? chip("Motion") : !drawn && captionOf(camera));
    });
  }

  close() {
    this.#sight.disconnect();
  }
}

function concernRow({ text, dismiss }) {
  const row = el("li", {}, el("span", {}, text));
  const onclick = () => {
    dismiss();
    row.remove();
  };
  if (dismiss) row.append(el("button", { onclick }, "Dismiss"));
  return row;
}

function captionOf(camera) {
  const { word, online, running } = stateOf(camera);
  if (fleet.stale) return "Out of date";
  if (!online && camera.silence !== null) return `Last heard ${span(Math.round(camera.silence))} ago`;
  if (!running) return word;
  return camera.foreground === false ? "It sends no foreground" : "No foreground";
}

const figuresOf = (camera, { running }) => [
  ["Mode", (running && camera.mode) || "–"],
  ["Rate", running && camera.fps !== null ? `${number(camera.fps)} fps` : "–"],
  ["Stream", running ? traffic(camera.bytes_per_second) : "–"],
  ["Lost", number(camera.lost_messages)],
];
