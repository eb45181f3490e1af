// What is drawn on a picture's surface: areas, the live foreground, and the heat map.

import { centreOf } from "./geometry.js";
import { strips } from "./mask.js";

const LABEL_HEIGHT = 15;
const style = getComputedStyle(document.documentElement);

export const colour = (name) => style.getPropertyValue(`--${name}`);

/** An open line through the points, or with `fill`, an opacity, a closed shape. */
export function drawShape(pen, points, tint, { fill, dashes = [], thickness = 1 } = {}) {
  pen.save();
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  if (fill !== undefined) pen.closePath();
  Object.assign(pen, { fillStyle: tint, strokeStyle: tint, lineWidth: thickness });
  pen.setLineDash(dashes);
  pen.stroke();
  pen.globalAlpha *= fill ?? 0;
  pen.fill();
  pen.restore();
}

/** Text on a tag whose bottom left is at the point, moved as far as it takes to stay in the picture. */
export function drawLabel({ pen, width }, text, [x, y], ink, paper = colour("screen")) {
  const length = pen.measureText(text).width + 8;
  const [left, top] = [Math.max(0, Math.min(x, width - length)), Math.max(0, y - LABEL_HEIGHT)];
  pen.fillStyle = paper;
  pen.fillRect(left, top, length, LABEL_HEIGHT);
  pen.fillStyle = ink;
  pen.fillText(text, left + 4, top + LABEL_HEIGHT - 4);
}

/** `areas` has `zones`, `lines` and `ignore`, in 0 to 1 coordinates. The `active` zones stand out. */
export function drawAreas(surface, areas, { active = [], named = true } = {}) {
  const { pen, width, height } = surface;
  const placed = (points) => points.map(([x, y]) => [x * width, y * height]);
  for (const polygon of areas?.ignore ?? []) {
    drawShape(pen, placed(polygon), colour("ignored"), { fill: 0.2, dashes: [2, 3] });
  }
  for (const [name, polygon] of Object.entries(areas?.zones ?? {})) {
    const corners = placed(polygon);
    const look = active.includes(name) ? { fill: 0.16 } : { fill: 0.05, dashes: [5, 4] };
    drawShape(pen, corners, colour("zone"), look);
    const [x, y] = corners.reduce((best, each) => (each[0] + each[1] < best[0] + best[1] ? each : best));
    if (named) drawLabel(surface, name, [x + 3, y + 3 + LABEL_HEIGHT], colour("zone"));
  }
  for (const [name, line] of Object.entries(areas?.lines ?? {})) {
    drawShape(pen, placed(line), colour("counting-line"), { thickness: named ? 2 : 1 });
    const [x, y] = centreOf(placed(line));
    if (named) drawLabel(surface, name, [x + 4, y - 4], colour("counting-line"));
  }
}

/** A `foreground` message. Returns whether there was any foreground to draw. */
export function drawForeground(surface, frame) {
  const { pen } = surface;
  const zoom = surface.width / frame.width;
  const masked = drawMask(pen, frame.mask, zoom);
  pen.fillStyle = colour("keypoints");
  for (const [x, y] of frame.keypoints) {
    pen.fillRect((x + 0.5) * zoom - 1.25, (y + 0.5) * zoom - 1.25, 2.5, 2.5);
  }
  for (const { id, box } of frame.objects) {
    const [x, y, width, height] = box.map((value) => value * zoom);
    Object.assign(pen, { strokeStyle: colour("box"), lineWidth: 1.5 });
    pen.strokeRect(x, y, width, height);
    drawLabel(surface, `#${id}`, [x - 0.75, y], colour("screen"), colour("box"));
  }
  return masked || frame.keypoints.length > 0;
}

function drawMask(pen, mask, zoom) {
  // Columns start and end on whole pixels of the display, or seams would show between them.
  const snapped = (x) => Math.round(x * zoom * window.devicePixelRatio) / window.devicePixelRatio;
  let any = false;
  pen.fillStyle = colour("mask");
  pen.globalAlpha = 0.55;
  for (const [x, top, bottom] of strips(mask)) {
    pen.fillRect(snapped(x), top * zoom, snapped(x + 1) - snapped(x), (bottom - top) * zoom);
    any = true;
  }
  pen.globalAlpha = 1;
  return any;
}

/** `heat` is rows of counts. A square root keeps a path that was taken once visible beside a busy one. */
export function drawHeat({ pen, width, height }, heat) {
  const most = Math.max(...heat.flat());
  const cells = new OffscreenCanvas(heat[0].length, heat.length).getContext("2d");
  heat.forEach((row, y) =>
    row.forEach((paths, x) => {
      const share = Math.sqrt(paths / most);
      cells.fillStyle = `hsl(${280 + 130 * share} 95% ${45 + 20 * share}% / ${0.35 + 0.65 * share})`;
      if (paths) cells.fillRect(x, y, 1, 1);
    })
  );
  pen.imageSmoothingQuality = "high";
  pen.drawImage(cells.canvas, 0, 0, width, height);
}
