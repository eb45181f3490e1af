// Draws an episode's objects: all at once for a thumbnail, or as they stood at one moment.

import { between, centreOf, cornersOf, extents } from "./geometry.js";
import { colour, drawAreas, drawLabel, drawShape } from "./layers.js";

const TINTS = ["#2dd4bf", "#ffd166", "#ff8fa3", "#a3e635", "#fb923c", "#e2e8f0"];
const LEAD_SECONDS = 2; // An object is followed for a moment before its episode starts.

/** Something with the frame's `width` and `height`. */
export const frameOf = (episode) =>
  episode.tracks.flatMap(({ done, actions }) => [done, ...actions]).find((each) => each?.width) ??
    episode.layout;

/** Each object with its `tint`, its `shape`, and the part of its `path` that lies within the episode. */
export function figuresOf(episode) {
  const first = episode.start - LEAD_SECONDS;
  const last = episode.duration === null ? Infinity : episode.start + episode.duration;
  return episode.tracks.map(({ id, done, actions }, place) => {
    // Until it has gone, all that is known is its box at each action, or the path in a `still`.
    const boxes = [...episode.objects.filter((each) => each.id === id), ...actions];
    const known = boxes.map(({ time = episode.start, box }) => [time, ...feetOf(cornersOf(box))]);
    const whole = [...actions, done].findLast((each) => each?.path)?.path ?? known;
    const path = clipped(whole, first, last);
    const box = (boxes.at(-1) ?? done)?.box;
    const shape = done?.outline ?? (box ? cornersOf(box) : []);
    // A shape that may be from another episode, such as a parked car's, is moved onto this one's path.
    const feet = whole.at(0)?.[0] < first || whole.at(-1)?.[0] > last ? path.at(-1)?.slice(1) : undefined;
    return { id, done, actions, path, shape, feet, tint: TINTS[place % TINTS.length] };
  });
}

/** Each object at its clearest, and the whole of its path. */
export function drawOverview(surface, episode, figures, { named }) {
  surface.pen.globalAlpha = named ? 1 : 0.55;
  drawAreas(surface, episode.layout, { active: [episode.zone], named });
  surface.pen.globalAlpha = 1;
  for (const figure of figures) drawFigure(surface, episode, figure, named);
}

/** Each object's shape is carried along its path, with the way that it has come behind it. */
export function drawMoment(surface, episode, figures, time) {
  drawAreas(surface, episode.layout, { active: [episode.zone] });
  for (const figure of figures) {
    const travelled = clipped(figure.path, -Infinity, time);
    if (!travelled.length) continue;
    surface.pen.globalAlpha = time > figure.path.at(-1)[0] ? 0.35 : 1;
    drawFigure(surface, episode, { ...figure, path: travelled, feet: travelled.at(-1).slice(1) }, true);
  }
}

/** An outline alone, as large as the surface has room for. */
export function drawOutline({ pen, width, height }, outline) {
  const [across, down] = extents(outline).map(([least, greatest]) => greatest - least);
  const zoom = 0.8 * Math.min(width / (across || 1), height / (down || 1));
  const [middleX, middleY] = centreOf(outline);
  const corners = outline.map(([x, y]) => [
    width / 2 + (x - middleX) * zoom,
    height / 2 + (y - middleY) * zoom,
  ]);
  drawShape(pen, corners, TINTS[0], { fill: 0.4, thickness: 2 });
}

function drawFigure(surface, episode, { id, shape, tint, path, feet }, named) {
  const { pen } = surface;
  const zoom = surface.width / frameOf(episode)?.width;
  if (!zoom || !shape.length) return;
  const home = feetOf(shape);
  const [right, down] = (feet ?? home).map((value, axis) => value - home[axis]);
  const corners = shape.map(([x, y]) => [(x + right) * zoom, (y + down) * zoom]);
  const trail = path.map(([, x, y]) => [x * zoom, y * zoom]);
  drawShape(pen, corners, tint, { fill: episode.photo ? 0.12 : 0.4, thickness: 1.5 });
  drawShape(pen, trail, tint, { thickness: named ? 2.5 : 1.5 });
  drawShape(pen, arrowHead(trail, named ? 9 : 5), tint, { fill: 1 });
  const [[left], [top]] = extents(corners);
  if (named) drawLabel(surface, `#${id}`, [left, top - 3], colour("screen"), tint);
}

function arrowHead(trail, size) {
  const tip = trail.at(-1);
  const behind = trail.findLast(([x, y]) => Math.hypot(x - tip[0], y - tip[1]) > size);
  if (!behind) return [];
  const angle = Math.atan2(behind[1] - tip[1], behind[0] - tip[0]);
  const barb = (turn) => [tip[0] + size * Math.cos(angle + turn), tip[1] + size * Math.sin(angle + turn)];
  return [tip, barb(0.45), barb(-0.45)];
}

/** The middle of a shape's bottom edge, which is what a path follows. */
const feetOf = (shape) => [centreOf(shape)[0], extents(shape)[1][1]];

/** The part of a path of [time, x, y] between two times, with a point added where it is cut. */
function clipped(path, from, to) {
  const cutAt = (time) => {
    const after = path.findIndex(([when]) => when > time);
    if (after < 1) return [];
    const [one, other] = [path[after - 1], path[after]];
    return [between(one, other, (time - one[0]) / (other[0] - one[0]))];
  };
  return [...cutAt(from), ...path.filter(([when]) => from <= when && when <= to), ...cutAt(to)];
}
