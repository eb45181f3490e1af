// The history: its filters, its pages, and keeping it up to date.

import { ask } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { episodesOf, lanesOf, listOf } from "./episodes.js";
import { inNaturalOrder, now } from "./format.js";

const PAGE = 100;
const WHOLE_FRAME = "/"; // No zone can have this name.

const form = byId("filters");
const fields = form.elements;
const list = byId("episodes");
const older = byId("older-events");
const news = byId("new-events");

export class Timeline {
  #cameras = [];
  #events = [];
  #nextPage;
  #stored;
  #latestRequest;
  #readingBack = false;

  constructor() {
    form.onchange = news.onclick = () => this.#restart();
    form.onsubmit = (event) => event.preventDefault();
    older.onclick = () => {
      this.#readingBack = true;
      this.#load(this.#nextPage, this.#events);
    };
  }

  /** `stored` changes whenever the history has grown. */
  update(cameras, stored) {
    this.#cameras = cameras;
    this.#offerChoices();
    if (stored === this.#stored) return this.#render();
    this.#stored = stored;
    // The list must not move under someone who is reading it.
    if (this.#readingBack || byId("history").scrollTop > 0) news.hidden = false;
    else this.#restart();
  }

  /** Makes the next update fetch the events again. */
  markStale() {
    this.#stored = undefined;
  }

  showCamera(name) {
    form.reset();
    fields.camera.value = name;
    this.#restart();
    byId("events").focus();
    byId("events").scrollIntoView({ block: "nearest" });
  }

  #restart() {
    const query = queryOf(fields);
    for (const label of form.querySelectorAll(".between")) label.hidden = fields.period.value !== "between";
    byId("export").href = `api/events.csv?${query}`;
    byId("history").scrollTop = 0;
    this.#readingBack = false;
    news.hidden = true;
    this.#load(`events?limit=${PAGE}&${query}`, []);
  }

  async #load(page, before) {
    const request = (this.#latestRequest = ask(`api/${page}`));
    try {
      const response = await request;
      const events = await response.json();
      if (request !== this.#latestRequest) return;
      this.#events = [...before, ...events];
      this.#nextPage = response.headers.get("Link")?.match(/<(.*)>/)[1];
      older.hidden = !this.#nextPage;
      this.#render();
    } catch (error) {
      this.markStale();
      fill(list, el("p", { className: "empty" }, error.message));
    }
  }

  #render() {
    const episodes = episodesOf(this.#events, this.#cameras);
    const nothing = queryOf(fields).size ? "No event matches." : "No events yet.";
    fill(byId("lanes"), ...lanesOf(episodes));
    fill(list, ...(episodes.length ? listOf(episodes) : [el("p", { className: "empty" }, nothing)]));
  }

  /** Retired cameras and zones are offered too, if they are among the events shown. */
  #offerChoices() {
    const chosen = fields.camera.value;
    const cameras = this.#cameras.filter((camera) => !chosen || camera.camera === chosen);
    const names = [...this.#cameras, ...this.#events].map((each) => each.camera);
    const zones = [
      ...cameras.flatMap((camera) => Object.keys(camera.zones ?? {})),
      ...this.#events.map((event) => event.zone),
    ];
    offer(fields.camera, { "": "All cameras" }, names);
    offer(fields.zone, { "": "All zones", [WHOLE_FRAME]: "Whole frame" }, zones);
  }
}

function offer(select, fixed, names) {
  const chosen = select.value;
  const others = [...new Set([...names, chosen])].filter((name) => name && !Object.hasOwn(fixed, name));
  const choices = [...Object.entries(fixed), ...others.sort(inNaturalOrder).map((name) => [name, name])];
  fill(select, ...choices.map(([value, text]) => el("option", { value }, text)));
  if (select.value !== chosen) select.value = chosen;
}

function queryOf({ camera, zone, type, period, since, until }) {
  const unixTime = (input) => input.value && new Date(input.value) / 1000;
  const place = zone.value === WHOLE_FRAME ? { whole_frame: true } : { zone: zone.value };
  const times =
    period.value === "between"
      ? { since: unixTime(since), until: unixTime(until) }
      : { since: period.value && Math.floor(now() - period.value) };
  const parameters = { camera: camera.value, type: type.value, ...place, ...times };
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ""));
}
