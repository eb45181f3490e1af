// The Events view: episodes as lanes and as a list, with filters and an export.

import { address, Loader, query } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { episodeList } from "./episode.js";
import { Filters, periodOf, WHOLE_FRAME } from "./filters.js";
import { fleet } from "./fleet.js";
import { now, number, sentence } from "./format.js";
import { lanesOf } from "./lanes.js";
import { HeldList } from "./lists.js";
import { linkWith } from "./route.js";

const PAGE = 48; // Fills one, two, three or four columns.
const REVISED_AT_ONCE = 4; // A browser has six connections to a host, and the stream takes one.
const LANES_AT_ONCE = 24; // The server's page.
const SHORTEST_AXIS_SECONDS = 60;
const RECENT_SECONDS = 600; // If the newest episode is this recent, the axis reaches the present.
const FAR_AHEAD_SECONDS = 3600; // One camera whose clock is far ahead must not squeeze the others.

const filters = new Filters(byId("event-filters"));
const older = byId("older-events");
const note = byId("no-events");
const list = new HeldList(byId("new-events"), episodeList(byId("episodes")), isBeingRead);
const loader = new Loader(load, (error) => !list.items.length && fill(note, `${sentence(error.message)}.`));

let parameters;
/** The API's filters for the rows that are shown, and the address of their next page. */
let [shownFilters, nextPage] = [{}, undefined];

export const eventsView = {
  open(fresh) {
    parameters = fresh;
    list.show([]);
    fill(note, "Loading…");
    older.hidden = byId("timeline").hidden = byId("export").hidden = true;
    filters.fetchPlaces();
    loader.restart(fleet.version);
  },

  update() {
    filters.show(parameters);
    list.revise([]);
    loader.refresh(fleet.version);
  },
};

older.onclick = () =>
  loader.restart(undefined, async (get) => {
    const { json, next } = await get(nextPage);
    list.append(json);
    [nextPage, older.hidden] = [next, !next];
  });

function isBeingRead() {
  const isPointedAt = byId("episodes").matches(":hover") && matchMedia("(hover: hover)").matches;
  const isInUse = isPointedAt || document.querySelector("dialog[open], #episodes :focus-visible");
  return Boolean(window.scrollY > 0 || list.items.length > PAGE || isInUse);
}

async function load(get) {
  const { camera, zone, type = "all" } = parameters;
  const place = zone === WHOLE_FRAME ? { whole_frame: true } : { zone };
  const wanted = { camera, type, ...place, ...periodOf(parameters) };
  const { json: fresh, next } = await get(`episodes?${query({ ...wanted, limit: PAGE, tracks: true })}`);
  list.offer(fresh, () => {
    [shownFilters, nextPage, older.hidden] = [wanted, next, !next];
    offerExport();
  });
  offerExport();
  const isFiltered = Object.keys(parameters).some((key) =>
    ["camera", "zone", "type", "period"].includes(key)
  );
  fill(note, !list.items.length && (isFiltered ? "No event matches." : "No events yet."));
  await Promise.all([loadLanes(get, wanted), reviseUnfinished(get, fresh)]);
}

/** The export has what the list has, and its older pages: not the episodes that are held back. */
function offerExport() {
  const { timeZone: timezone } = Intl.DateTimeFormat().resolvedOptions();
  const held = list.isBehind ? { until: list.items[0].start + 0.001 } : {};
  byId("export").href = address(`episodes.csv?${query({ ...shownFilters, ...held, timezone })}`);
  byId("export").hidden = !list.items.length;
}

/** A row that is no longer on the first page would otherwise say "Ongoing" for good. */
async function reviseUnfinished(get, fresh) {
  const isUnfinished = (episode) => episode.type === "motion" && episode.end === null;
  const behind = list.items.filter((episode) => isUnfinished(episode) && !fresh.includes(episode));
  const due = behind.sort((one, other) => other.ongoing - one.ongoing).slice(0, REVISED_AT_ONCE);
  list.revise(await Promise.all(due.map(async ({ id }) => (await get(`episodes/${id}`)).json)));
}

async function loadLanes(get, wanted) {
  if (!list.items.length) return (byId("timeline").hidden = true);
  const axis = axisOf(wanted);
  const offset = Number(parameters.lanes) || 0;
  const { json } = await get(`lanes?${query({ ...wanted, ...axis, offset })}`);
  byId("timeline").hidden = false;
  fill(byId("lanes"), ...lanesOf(json, axis, 0.7 * byId("timeline").clientWidth));
  fill(byId("lane-pages"), ...(json.cameras > LANES_AT_ONCE ? pagerOf(offset, json) : []));
}

/** The period that was chosen. An end that was left open is that of the rows in the list. */
function axisOf({ since, until }) {
  const ends = list.items.map((episode) => (episode.ongoing ? now() : episode.start + episode.duration));
  const latest = Math.min(Math.max(...ends), now() + FAR_AHEAD_SECONDS);
  const reachesNow = since !== undefined || latest > now() - RECENT_SECONDS;
  until ??= Math.ceil(Math.max(latest, reachesNow ? now() : 0)) + 1;
  since ??= Math.floor(Math.min(Math.max(0, list.items.at(-1).start), until - SHORTEST_AXIS_SECONDS));
  return { since, until };
}

function pagerOf(offset, { cameras, lanes }) {
  const link = (text, to) => el("a", { href: linkWith({ lanes: to || null }) }, text);
  return [
    offset > 0 && link("Previous", Math.max(0, offset - LANES_AT_ONCE)),
    el("span", {}, `Cameras ${number(offset + 1)} to ${number(offset + lanes.length)} of ${number(cameras)}`),
    offset + LANES_AT_ONCE < cameras && link("Next", offset + LANES_AT_ONCE),
  ];
}
