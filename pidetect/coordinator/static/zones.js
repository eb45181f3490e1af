// The dialog in which zones are drawn on a snapshot, and sent to the camera.

import { ask, cameraPath } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { Polygons } from "./polygons.js";

const NEW_CORNERS = [
  [0.3, 0.3],
  [0.7, 0.3],
  [0.7, 0.7],
  [0.3, 0.7],
];

const dialog = byId("zones");
const snapshot = byId("snapshot");
const save = byId("save-zones");
const polygons = new Polygons(byId("shapes"), choose);

/** The edit under way: a camera's name, and shapes `{name, corners, row}`. An area to ignore has a null name. */
let edit;

export function editZones(camera) {
  edit = { camera: camera.camera, shapes: [] };
  fill(byId("zones-title"), `Zones of ${camera.camera}`);
  fill(byId("shape-list"));
  for (const [name, corners] of Object.entries(camera.zones)) add(name, corners);
  for (const corners of camera.ignore) add(null, corners);
  choose(edit.shapes[0]);
  setShape(camera.width ?? 4, camera.height ?? 3);
  snapshot.hidden = true;
  save.disabled = false;
  dialog.showModal();
  if (camera.remote.includes("snapshot")) attempt("Fetching a snapshot…", fetchSnapshot);
  else note("This camera sends no picture to draw on: its remote.snapshot is off.");
}

byId("add-zone").onclick = () => {
  const field = add(unusedName(), NEW_CORNERS).row.firstChild;
  field.focus();
  field.select();
};
byId("add-ignored").onclick = () => choose(add(null, NEW_CORNERS));
byId("cancel-zones").onclick = () => dialog.close();
snapshot.onload = () => setShape(snapshot.naturalWidth, snapshot.naturalHeight);

byId("zones-form").onsubmit = async (event) => {
  event.preventDefault();
  const zones = edit.shapes
    .filter((shape) => shape.name !== null)
    .map((shape) => [shape.name, shape.corners]);
  const ignore = edit.shapes.filter((shape) => shape.name === null).map((shape) => shape.corners);
  if (new Map(zones).size < zones.length) return note("Two zones have the same name.", "bad");
  save.disabled = true;
  await attempt("Saving…", async (camera) => {
    await ask(cameraPath(camera, "zones"), "PUT", { zones: Object.fromEntries(zones), ignore });
    return () => dialog.close();
  });
  save.disabled = false;
};

/** Runs a request. What it returns is applied unless another edit has begun meanwhile. */
async function attempt(meanwhile, request) {
  const asked = edit;
  note(meanwhile);
  try {
    const apply = await request(edit.camera);
    if (edit !== asked) return;
    note("");
    apply();
  } catch (error) {
    if (edit === asked) note(error.message, "bad");
  }
}

async function fetchSnapshot(camera) {
  const picture = await (await ask(cameraPath(camera, "snapshot"), "POST")).blob();
  return () => {
    URL.revokeObjectURL(snapshot.src);
    snapshot.src = URL.createObjectURL(picture);
    snapshot.hidden = false;
  };
}

function add(name, corners) {
  const shape = { name, corners: structuredClone(corners) };
  const label =
    name === null
      ? el("button", { type: "button" }, "Ignored area")
      : el("input", {
          value: name,
          ariaLabel: "Zone name",
          required: true,
          maxLength: 64,
          pattern: "[^\\/+#]+",
          title: "A name without /, + or #",
        });
  label.onfocus = label.onclick = () => choose(shape);
  label.oninput = () => (shape.name = label.value.trim());
  shape.row = el("li", {}, label, el("button", { type: "button", onclick: () => remove(shape) }, "Remove"));
  byId("shape-list").append(shape.row);
  edit.shapes.push(shape);
  return shape;
}

function remove(shape) {
  edit.shapes = edit.shapes.filter((other) => other !== shape);
  shape.row.remove();
  choose(edit.shapes[0]);
  byId("add-zone").focus();
}

function choose(chosen) {
  for (const shape of edit.shapes) shape.row.classList.toggle("chosen", shape === chosen);
  polygons.show(edit.shapes, chosen);
}

function unusedName() {
  let number = 1;
  while (edit.shapes.some((shape) => shape.name === `zone${number}`)) number += 1;
  return `zone${number}`;
}

function setShape(width, height) {
  byId("drawing").style.setProperty("--shape", width / height);
}

function note(text, tone = "") {
  byId("zones-note").className = tone;
  fill(byId("zones-note"), text);
}
