// The Objects view: all that were recognised, or one of them with its name, episodes and sightings.

import { ask, Loader } from "./api.js";
import { byId, chip, el, fill, muted } from "./dom.js";
import { episodeList, nameOf } from "./episode.js";
import { fleet } from "./fleet.js";
import { count, moment, number, sentence } from "./format.js";
import { HeldList, KeyedList } from "./lists.js";
import { Picture } from "./picture.js";
import { bindForm, linkTo } from "./route.js";
import { drawOutline } from "./tracks.js";

const CARDS_AT_ONCE = 60;
const NONE_YET = "None yet. A camera describes what passes it when publish.descriptors is on.";

const fillForm = bindForm(byId("object-filters"));
const nameForm = byId("object-name");
const more = byId("more-objects");
const note = byId("no-objects");
const portrait = new Picture("Its outline");
const cards = new KeyedList(
  byId("gallery"),
  (object) => object.id,
  () => new ObjectCard(),
);
const objects = new HeldList(byId("new-objects"), showCards, () => true);
const episodes = new HeldList(byId("new-sightings"), episodeList(byId("object-episodes")), () => true);
const loader = new Loader((get) => (parameters.object ? loadOne(get) : loadAll(get)), fail);

let parameters;
let limit;

byId("portrait").append(portrait.element);

export const objectsView = {
  open(fresh) {
    [parameters, limit] = [fresh, CARDS_AT_ONCE];
    fillForm(parameters);
    objects.show([]);
    episodes.show([]);
    byId("all-objects").hidden = Boolean(parameters.object);
    byId("one-object").hidden = true;
    fill(byId("name-note"));
    fill(note, "Loading…");
    loader.restart(fleet.version);
  },

  update() {
    episodes.revise([]);
    loader.refresh(parameters.object ? fleet.version : fleet.health?.gallery_changes);
  },
};

more.onclick = () => {
  limit += CARDS_AT_ONCE;
  showCards(objects.items);
};

nameForm.onsubmit = async (event) => {
  event.preventDefault();
  const body = { name: nameForm.elements.name.value };
  try {
    await ask(`objects/${encodeURIComponent(parameters.object)}/name`, { method: "PUT", body });
    fill(byId("name-note"), "Saved.");
    loader.restart(fleet.version);
  } catch (error) {
    fill(byId("name-note"), `Not saved: ${error.message}.`);
  }
};

function fail(error) {
  const gone = "This object is no longer in the gallery. It has expired, or turned out to be an earlier one.";
  if (error.status === 404) byId("one-object").hidden = true;
  if (byId("one-object").hidden && !objects.items.length) {
    fill(note, error.status === 404 ? gone : `${sentence(error.message)}.`);
  }
}

async function loadAll(get) {
  const { json: all } = await get("objects");
  const sought = (parameters.find ?? "").trim().toLowerCase();
  const isWanted = (object) =>
    (!parameters.again || object.sightings.length > 1) &&
    [nameOf(object), ...object.cameras].some((text) => text.toLowerCase().includes(sought));
  objects.offer(all.filter(isWanted));
  fill(note, !objects.items.length && (all.length ? "No object matches." : NONE_YET));
}

function showCards(items) {
  cards.show(items.slice(0, limit));
  more.hidden = items.length <= limit;
  fill(more, `Show more (${number(items.length - limit)} left)`);
}

async function loadOne(get) {
  const { json: object } = await get(`objects/${encodeURIComponent(parameters.object)}`);
  if (byId("one-object").hidden) nameForm.elements.name.value = object.name ?? "";
  byId("one-object").hidden = false;
  fill(note);
  fill(byId("object-title"), nameOf(object));
  portrait.draw(null, (surface) => drawOutline(surface, object.outline));

  const showSightings = () => {
    const row = ({ camera, first }) => el("li", {}, muted(moment(first)), el("span", {}, camera));
    fill(byId("sightings-title"), count(object.sightings.length, "sighting"));
    fill(byId("sightings"), ...object.sightings.map(row));
  };
  const found = object.sightings.flatMap(({ episode }) => (episode ? [[episode.id, episode]] : []));
  episodes.offer(
    [...new Map(found).values()].sort((one, other) => other.start - one.start),
    showSightings,
  );
  if (!episodes.isBehind) showSightings();
  fill(byId("no-object-episodes"), !found.length && "It was seen outside any episode that the history has.");
}

class ObjectCard {
  #picture = new Picture("Its outline");
  #words = el("div");

  constructor() {
    this.element = el("a", { className: "object" }, this.#picture.element, this.#words);
  }

  update(object) {
    this.element.href = linkTo("objects", { object: object.id });
    this.#picture.draw(null, (surface) => drawOutline(surface, object.outline));
    fill(
      this.#words,
      el("h3", {}, nameOf(object)),
      muted(`${count(object.sightings.length, "sighting")} · ${moment(object.last)}`),
      el("p", { className: "links" }, ...object.cameras.map((name) => chip(name))),
    );
  }
}
