// The grid of cameras, and its filters.

import { updateDetails } from "./details.js";
import { byId, fill } from "./dom.js";
import { number } from "./format.js";
import { needsAttention } from "./health.js";
import { Tile } from "./tile.js";

const TILES_AT_ONCE = 24;
const CROWDED = 8;
const NO_CAMERAS =
  "No cameras yet. Each appears by itself, if it has the same broker and mqtt.prefix, " +
  "and the broker lets the coordinator read its topics.";

const grid = byId("grid");
const search = byId("find-camera");
const onlyTroubled = byId("only-troubled");
const more = byId("more-cameras");
const empty = byId("no-cameras");

export class Grid {
  #cameras = [];
  #tiles = new Map();
  #limit = TILES_AT_ONCE;
  #showEvents;
  #sight;

  /** `watch` is told which cameras are in sight. */
  constructor({ watch, showEvents }) {
    this.#showEvents = showEvents;
    this.#sight = new IntersectionObserver(
      (changes) => {
        for (const { target, isIntersecting } of changes) {
          const tile = this.#tiles.get(target.ariaLabel);
          if (tile?.element === target) tile.inSight = isIntersecting;
        }
        watch([...this.#tiles.values()].filter((tile) => tile.inSight).map((tile) => tile.name));
      },
      { rootMargin: "200px" },
    );
    search.oninput = onlyTroubled.onchange = () => this.#render();
    more.onclick = () => {
      this.#limit += TILES_AT_ONCE;
      this.#render();
    };
  }

  update(cameras) {
    this.#cameras = cameras;
    grid.classList.remove("stale");
    cameras.forEach(updateDetails);
    this.#render();
  }

  show(frame) {
    this.#tiles.get(frame.camera)?.show(frame);
  }

  markStale() {
    grid.classList.add("stale");
  }

  #render() {
    const sought = search.value.trim().toLowerCase();
    const matching = this.#cameras.filter(
      (camera) =>
        camera.camera.toLowerCase().includes(sought) && (!onlyTroubled.checked || needsAttention(camera)),
    );
    this.#arrange(matching.slice(0, this.#limit));
    grid.classList.toggle("crowded", this.#cameras.length > CROWDED);
    more.hidden = matching.length <= this.#limit;
    fill(more, `Show more (${number(matching.length - this.#limit)} left)`);
    empty.hidden = matching.length > 0;
    fill(empty, this.#cameras.length ? "No camera matches." : NO_CAMERAS);
  }

  /** Moves only the tiles that are out of place, since a moved one loses the keyboard's focus. */
  #arrange(cameras) {
    const names = new Set(cameras.map((camera) => camera.camera));
    for (const [name, { element }] of this.#tiles) {
      if (names.has(name)) continue;
      this.#sight.unobserve(element);
      element.remove();
      this.#tiles.delete(name);
    }
    cameras.forEach((camera, place) => {
      const tile = this.#tiles.get(camera.camera) ?? this.#add(camera.camera);
      tile.update(camera);
      if (grid.children[place] !== tile.element) grid.insertBefore(tile.element, grid.children[place]);
    });
  }

  #add(name) {
    const tile = new Tile(name, this.#showEvents);
    this.#tiles.set(name, tile);
    this.#sight.observe(tile.element);
    return tile;
  }
}
