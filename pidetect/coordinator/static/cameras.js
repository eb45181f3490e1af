// The Cameras view: a tile for each camera, and the latest episodes.

import { Loader } from "./api.js";
import { byId, fill } from "./dom.js";
import { episodeList } from "./episode.js";
import { fleet } from "./fleet.js";
import { number } from "./format.js";
import { inMotion, needsAttention } from "./health.js";
import { KeyedList } from "./lists.js";
import { bindForm, route } from "./route.js";
import { Tile } from "./tile.js";

const TILES_AT_ONCE = 24;
const CROWDED = 8; // With more cameras than this, tiles are smaller.
const LATEST = "episodes?tracks=true&whole_frame=true&type=all&limit=6";
const NO_CAMERAS = "No cameras yet. Each appears by itself, if it has the same broker and mqtt.prefix, " +
  "and the broker lets the coordinator read its topics.";

const fillForm = bindForm(byId("camera-filters"));
const more = byId("more-cameras");
const tiles = new KeyedList(
  byId("grid"),
  (camera) => camera.camera,
  (camera) => new Tile(camera.camera, watchThoseInSight),
);
const showLatest = episodeList(byId("latest"));
let limit = TILES_AT_ONCE;
let latest = [];

const loader = new Loader(
  async (get) => {
    latest = (await get(LATEST)).json;
    camerasView.update();
  },
  () => (latest = []),
);

export const camerasView = {
  /** Is told the names of the cameras in sight. */
  watch: null,

  open(parameters) {
    fillForm(parameters);
  },

  update() {
    if (!fleet.cameras) return;
    const matching = fleet.cameras.filter(matcher(route()));
    tiles.show(matching.slice(0, limit));
    byId("grid").classList.toggle("crowded", fleet.cameras.length > CROWDED);
    more.hidden = matching.length <= limit;
    fill(more, `Show more (${number(matching.length - limit)} left)`);
    fill(byId("no-cameras"), !matching.length && (fleet.cameras.length ? "No camera matches." : NO_CAMERAS));
    byId("latest").parentElement.hidden = !latest.length;
    showLatest(latest);
    loader.refresh(fleet.version);
  },

  show(frame) {
    tiles.parts.get(frame.camera)?.show(frame);
  },
};

more.onclick = () => {
  limit += TILES_AT_ONCE;
  camerasView.update();
};

function matcher({ find = "", moving, troubled }) {
  const sought = find.trim().toLowerCase();
  return (camera) =>
    camera.camera.toLowerCase().includes(sought) &&
    (!moving || inMotion(camera)) &&
    (!troubled || needsAttention(camera));
}

function watchThoseInSight() {
  camerasView.watch([...tiles.parts].filter(([, tile]) => tile.inSight).map(([name]) => name));
}
