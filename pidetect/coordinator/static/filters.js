// The filters that the Events and Activity views share: a camera, a zone and a period.

import { ask } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { fleet } from "./fleet.js";
import { inNaturalOrder, now } from "./format.js";
import { bindForm } from "./route.js";

export const WHOLE_FRAME = "/"; // No zone can have this name.

export class Filters {
  #form;
  #fillForm;
  #parameters = {};
  /** Each camera of the history with its zones, so that retired ones are offered too. */
  #places = [];

  constructor(form) {
    form.append(byId("period-fields").content.cloneNode(true));
    this.#form = form;
    this.#fillForm = bindForm(form);
  }

  get cameras() {
    return sorted([...(fleet.cameras ?? []), ...this.#places].map((each) => each.camera));
  }

  async fetchPlaces() {
    // If this fails, the banner says why, and the listed cameras are still offered.
    this.#places = await ask("places").then(
      (response) => response.json(),
      () => this.#places,
    );
  }

  show(parameters) {
    this.#parameters = parameters;
    const { camera, zone } = this.#form.elements;
    offer(camera, [...this.cameras, parameters.camera]);
    if (zone) offer(zone, [...this.#zones, parameters.zone]);
    this.#form.querySelector(".between").hidden = parameters.period !== "between";
    this.#fillForm(parameters);
  }

  get #zones() {
    const { camera } = this.#parameters;
    const live = (fleet.cameras ?? []).map((each) => ({ ...each, zones: Object.keys(each.zones ?? {}) }));
    return [...live, ...this.#places].flatMap((each) => !camera || each.camera === camera ? each.zones : []);
  }
}

/** The API's `since` and `until`. A date without a time means all of that day; a time alone is today's. */
export function periodOf({ period, from_date, from_time, until_date, until_time }) {
  if (period !== "between") return { since: Number(period) ? Math.floor(now() - period) : undefined };
  const since = unixTime(from_date ?? (from_time && until_date), from_time, 0);
  const until = unixTime(until_date ?? (until_time && from_date), until_time, 1);
  if (since >= until) throw new Error("the period ends before it begins");
  return { since, until };
}

function unixTime(date, time, daysIfWhole) {
  if (!date && !time) return undefined;
  const moment = date ? new Date(`${date}T00:00`) : new Date();
  const [hours, minutes] = time ? time.split(":") : [24 * daysIfWhole, 0];
  return moment.setHours(hours, minutes, 0, 0) / 1000;
}

const sorted = (names) => [...new Set(names)].filter(Boolean).sort(inNaturalOrder);

/** Puts the names after the options that the markup has. */
function offer(select, names) {
  const options = sorted(names).filter((name) => name !== WHOLE_FRAME);
  fill(select.querySelector("optgroup"), ...options.map((name) => el("option", { value: name }, name)));
}
