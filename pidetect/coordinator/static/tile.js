// One camera in the grid.

import { openDetails } from "./details.js";
import { chip, el, fill } from "./dom.js";
import { number, span, traffic } from "./format.js";
import { concernsOf, stateOf } from "./health.js";
import { drawView } from "./view.js";
import { editZones } from "./zones.js";

export class Tile {
  #camera;
  #frame;
  #inSight = false;
  #drawing = false;
  #badges = el("span");
  #canvas = el("canvas", { role: "img", width: 0, height: 0 });
  #caption = el("p");
  #figures = el("dl", { className: "figures" });
  #concerns = el("ul", { className: "concerns" });
  #zonesButton;

  constructor(name, showEvents) {
    const button = (text, onclick) => el("button", { onclick, ariaLabel: `${text} of ${name}` }, text);
    this.name = name;
    this.#canvas.ariaLabel = `The foreground that ${name} sees`;
    this.#zonesButton = button("Zones", () => editZones(this.#camera));
    this.element = el(
      "article",
      { ariaLabel: name },
      el("header", {}, el("h3", { title: name }, name), this.#badges),
      el("div", { className: "screen" }, this.#canvas, this.#caption),
      this.#figures,
      this.#concerns,
      el(
        "footer",
        {},
        button("Events", () => showEvents(name)),
        button("Details", () => openDetails(this.#camera)),
        this.#zonesButton,
      ),
    );
  }

  get inSight() {
    return this.#inSight;
  }

  /** Out of sight it gets no frames, so the last one would go stale. */
  set inSight(inSight) {
    this.#inSight = inSight;
    if (!inSight) this.#frame = undefined;
    this.#redraw();
  }

  update(camera) {
    const state = stateOf(camera);
    const moving = camera.motion && state.tone !== "bad";
    this.#camera = camera;
    if (state.tone === "bad") this.#frame = undefined;
    this.element.className = `tile ${state.tone} ${moving ? "moving" : ""}`;
    this.#zonesButton.hidden =
      !camera.remote.includes("zones") || !camera.zones || camera.availability !== "online";
    fill(this.#badges, moving ? chip("Motion", "active") : "", " ", chip(state.word, `dot ${state.tone}`));
    fill(this.#figures, ...figuresOf(camera, state));
    fill(this.#concerns, ...concernsOf(camera).map((concern) => el("li", {}, concern)));
    this.#redraw();
  }

  show(frame) {
    this.#frame = frame;
    this.#redraw();
  }

  #redraw() {
    if (this.#drawing) return;
    this.#drawing = true;
    requestAnimationFrame(() => {
      this.#drawing = false;
      const drawn = this.#inSight && drawView(this.#canvas, this.#camera, this.#frame);
      fill(this.#caption, drawn ? "" : captionOf(this.#camera));
    });
  }
}

function captionOf(camera) {
  const { word, tone } = stateOf(camera);
  if (word === "Stalled") return "The camera gives no frames";
  if (tone === "bad")
    return camera.silence === null ? word : `Last heard ${span(Math.round(camera.silence))} ago`;
  return camera.health === "paused" ? word : "No foreground";
}

function figuresOf(camera, state) {
  const running = state.tone !== "bad";
  const figures = {
    Mode: camera.mode || "–",
    Rate: running && camera.fps !== null ? `${number(camera.fps)} fps` : "–",
    Stream: running ? traffic(camera.bytes_per_second) : "–",
    Lost: number(camera.lost_messages),
  };
  return Object.entries(figures).map(([label, value]) =>
    el("div", {}, el("dt", {}, label), el("dd", {}, value)),
  );
}
