// The dialog in which zones, lines and ignored areas are drawn on a snapshot, and sent to the camera.

import { ask, query } from "./api.js";
import { byId, el, fill, notify } from "./dom.js";
import { sentence } from "./format.js";
import { cornersOf } from "./geometry.js";
import { stateOf } from "./health.js";
import { KeyedList } from "./lists.js";
import { ShapeRow } from "./shape_rows.js";
import { areasOf, areSame, blamed, faultOf, merged, shapesOf } from "./shapes.js";
import { Stage } from "./stage.js";

const NEW_POLYGON = cornersOf([0.25, 0.25, 0.5, 0.5]);
const NEW_LINE = [
  [0.5, 0.8],
  [0.5, 0.2],
];

const dialog = byId("zones");
const snapshot = byId("snapshot");
const stage = new Stage(byId("shapes"), choose);
const rows = new KeyedList(
  byId("shape-list"),
  ({ shape }) => shape,
  ({ shape }) => new ShapeRow(shape, { onChoose: choose, onEdit: recheck, onRemove: remove }),
);

/**
 * The edit under way: the `camera`'s name, the `shapes`, the `chosen` one, and the `base` and `revision`
 * that they came from. `faults` are by shape. It is `locked` while it cannot be edited, `saving` included.
 */
let edit;

export function editZones(camera) {
  const hint = hintFor(camera);
  const own = (edit = { camera: camera.camera, shapes: [], base: [], faults: new Map(), locked: true });
  fill(byId("zones-title"), `Zones of ${camera.camera}`);
  fill(byId("zones-hint"), ...hint);
  setAspect(camera.width ?? 4, camera.height ?? 3);
  snapshot.hidden = true;
  dialog.showModal();
  note("Loading…");
  draw();
  loadAreas(own, { locked: hint.length > 0 });
  if (camera.remote.includes("snapshot") && stateOf(camera).running) loadSnapshot(own);
  const hasNone = !camera.remote.includes("snapshot");
  fill(byId("snapshot-note"), hasNone && "It sends no picture to draw on: its remote.snapshot is off.");
}

function hintFor(camera) {
  const command = el("code", {}, "sudo pidetect config set remote.zones true");
  if (!camera.remote.includes("zones")) return ["To edit these here, run ", command, " on the camera."];
  return stateOf(camera).online ? [] : ["These can be edited when the camera is online."];
}

const pathOf = ({ camera }, part) => `${part}?${query({ camera })}`;

/** Takes the camera's areas, and does to them what the user has done so far. */
async function loadAreas(own, { locked = false, then = "" }) {
  try {
    const areas = await (await ask(pathOf(own, "zones"))).json();
    if (edit !== own) return;
    const base = shapesOf(areas);
    const shapes = merged(own.base, own.shapes, structuredClone(base));
    Object.assign(own, { base, shapes, revision: areas.revision, locked, chosen: locked ? null : shapes[0] });
    note(then, "warn");
    draw();
  } catch (error) {
    if (edit === own) note(`${sentence(error.message)}.`, "bad");
  }
}

async function loadSnapshot(own) {
  try {
    const picture = await (await ask(pathOf(own, "snapshot"), { method: "POST" })).blob();
    if (edit !== own) return;
    URL.revokeObjectURL(snapshot.src);
    Object.assign(snapshot, { src: URL.createObjectURL(picture), hidden: false });
  } catch (error) {
    if (edit === own) fill(byId("snapshot-note"), `There is no picture to draw on: ${error.message}.`);
  }
}

async function save(own) {
  Object.assign(own, { saving: true, locked: true });
  note("Saving…");
  draw();
  const body = { ...areasOf(own.shapes), revision: own.revision };
  const error = await ask(pathOf(own, "zones"), { method: "PUT", body }).then(
    () => null,
    (failure) => failure,
  );
  Object.assign(own, { saving: false, locked: false });
  if (edit !== own) return notify(outcomeOf(own, error));
  if (!error) return close();
  const blame = blamed(own.shapes, error.message);
  if (blame) own.faults.set(blame.shape, blame.fault);
  note(blame ? "Not saved: see the marked row." : outcomeOf(own, error), "bad");
  draw();
  byId("save-zones").focus();
  const then = `${outcomeOf(own, error)} Their changes are now shown with yours: check them, and save again.`;
  if (error.code === "conflict") loadAreas(own, { then });
}

function outcomeOf({ camera }, error) {
  if (!error) return `The zones of ${camera} were saved.`;
  if (error.status < 500) return `Not saved: ${error.message}.`;
  return `No word came that it was saved: ${error.message}. The change may still apply.`;
}

function cancel(event) {
  event.preventDefault();
  if (edit.saving) notify(`The change had been sent to ${edit.camera}, and may still apply.`);
  else if (isChanged() && !confirm("Discard your changes to the zones?")) return;
  close();
}

function close() {
  edit = undefined;
  dialog.close();
}

const isChanged = () => Boolean(edit) && !areSame(edit.shapes, edit.base);

function add(kind) {
  let number = 1;
  while (edit.shapes.some((shape) => shape.name === `${kind}${number}`)) number += 1;
  const name = kind === "ignored" ? undefined : `${kind}${number}`;
  const shape = { kind, name, corners: structuredClone(kind === "line" ? NEW_LINE : NEW_POLYGON) };
  edit.shapes.push(shape);
  choose(shape);
  const { nameField } = rows.parts.get(shape);
  nameField.focus();
  nameField.select?.();
}

function remove(shape) {
  edit.shapes = edit.shapes.filter((other) => other !== shape);
  edit.chosen = edit.shapes[0];
  draw();
  byId("add-shapes").firstElementChild.focus();
}

function choose(shape) {
  if (shape === edit.chosen) return;
  edit.chosen = shape;
  draw();
}

/** Returns whether all shapes are sound. */
function recheck() {
  edit.faults = new Map(edit.shapes.map((shape) => [shape, faultOf(shape, edit.shapes)]));
  draw();
  return ![...edit.faults.values()].some(Boolean);
}

function draw() {
  const { shapes, chosen, faults, locked } = edit;
  rows.show(shapes.map((shape) => ({ shape, chosen: shape === chosen, fault: faults.get(shape) })));
  stage.show(shapes, chosen);
  byId("shape-fields").disabled = byId("save-zones").disabled = byId("shapes").inert = locked;
}

function setAspect(width, height) {
  byId("drawing").style.setProperty("--aspect", width / height);
}

function note(text, tone = "") {
  byId("zones-note").className = tone;
  fill(byId("zones-note"), text);
}

for (const button of byId("add-shapes").children) button.onclick = () => add(button.value);
snapshot.onload = () => setAspect(snapshot.naturalWidth, snapshot.naturalHeight);
byId("cancel-zones").onclick = dialog.oncancel = cancel;
// A browser lets a second Escape close a dialog without a `cancel` event.
document.addEventListener("keydown", (event) => edit && event.key === "Escape" && cancel(event));
window.addEventListener("beforeunload", (event) => isChanged() && event.preventDefault());
byId("zones-form").onsubmit = (event) => {
  event.preventDefault();
  if (recheck()) save(edit);
  else note("Not saved: see the marked row.", "bad");
};
