// The Activity view: a heat map of one camera's paths over a period, and counts for its zones and lines.

import { Loader, query } from "./api.js";
import { byId, el, fill, terms } from "./dom.js";
import { Filters, periodOf } from "./filters.js";
import { fleet } from "./fleet.js";
import { count, inNaturalOrder, number, sentence, span } from "./format.js";
import { arrowOf } from "./geometry.js";
import { drawAreas, drawHeat } from "./layers.js";
import { Picture } from "./picture.js";
import { linkTo } from "./route.js";

const filters = new Filters(byId("activity-filters"));
const picture = new Picture("A heat map of paths");
const loader = new Loader(load, (error) => say(`${sentence(error.message)}.`));
let asked;

byId("heat").append(picture.element);

export const activityView = {
  async open(parameters) {
    asked = parameters;
    say("Loading…");
    loader.restart();
    await filters.fetchPlaces();
  },

  update() {
    filters.show(chosen());
    loader.refresh(chosen().camera + fleet.version);
  },
};

const chosen = () => ({ camera: filters.cameras[0], ...asked });

function say(note) {
  byId("activity").hidden = Boolean(note);
  fill(byId("no-activity"), note);
}

async function load(get) {
  const { view: _view, camera, ...period } = chosen();
  if (!camera) return say(fleet.cameras ? "No cameras yet." : "Loading…");
  const { json } = await get(`activity?${query({ camera, ...periodOf(period) })}`);
  const { layout, heat } = json;
  const most = Math.max(...heat.flat());
  say("");
  picture.draw(layout, (surface) => {
    drawHeat(surface, heat);
    drawAreas(surface, layout);
  });
  picture.say(!most && "No paths in this period");
  byId("heat-scale").hidden = !most;
  fill(byId("heat-most"), count(most, "path"));

  const totals = Object.entries({ Objects: number(json.objects), "Stayed put": number(json.stops) });
  const zones = rowsOf(layout?.zones, json.zones, (zone, _, { entries = 0, mean_stay: stay = null }) => [
    el("a", { href: linkTo("events", { camera, zone, ...period }) }, zone),
    number(entries),
    stay === null ? "–" : span(stay),
  ]);
  const lines = rowsOf(layout?.lines, json.lines, (line, points, crossings) => [
    line,
    ...["left", "right"].map(
      (side) => `${points ? arrowOf(points, side) : ""} ${number(crossings[side] ?? 0)}`,
    ),
  ]);
  fill(byId("activity-totals"), ...terms(totals));
  fill(
    byId("activity-counts"),
    tableOf(["Zone", "Entries", "Mean stay"], zones),
    tableOf(["Line", "To its left", "To its right"], lines),
    !zones.length &&
      !lines.length &&
      el("p", { className: "muted" }, "Add zones or lines to get counts for them."),
  );
}

/** A row for each name that the camera has now, or that has a count. */
function rowsOf(shapes, counts, cellsOf) {
  const [shapeOf, countOf] = [shapes ?? {}, counts].map((table) => new Map(Object.entries(table)));
  const names = [...new Set([...shapeOf.keys(), ...countOf.keys()])].sort(inNaturalOrder);
  return names.map((name) => cellsOf(name, shapeOf.get(name), countOf.get(name) ?? {}));
}

function tableOf(heading, rows) {
  const row = (tag, cells) => el("tr", {}, ...cells.map((cell) => el(tag, {}, cell)));
  return rows.length > 0 && el("table", {}, row("th", heading), ...rows.map((cells) => row("td", cells)));
}
