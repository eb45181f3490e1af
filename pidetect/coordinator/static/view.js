// Draws what one camera sees: its zones, and its latest mask, keypoints and objects.

import { strips } from "./mask.js";

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`);
const LABEL_HEIGHT = 15;

/** Returns whether there was any foreground to draw. */
export function drawView(canvas, camera, frame) {
  const density = window.devicePixelRatio;
  canvas.width = canvas.clientWidth * density;
  canvas.height = canvas.clientHeight * density;
  const pen = canvas.getContext("2d");

  const { width, height } = frame ?? { width: camera.width ?? 4, height: camera.height ?? 3 };
  const scale = Math.min(canvas.width / width, canvas.height / height);
  const margins = [canvas.width - width * scale, canvas.height - height * scale].map((gap) =>
    Math.floor(gap / 2),
  );
  darkenMargins(pen, margins);
  pen.translate(...margins);
  const masked = frame && drawMask(pen, frame.mask, scale);

  // Lines and letters are measured in CSS pixels.
  pen.scale(density, density);
  pen.font = "600 11px system-ui, sans-serif";
  const zoom = scale / density;
  drawAreas(pen, camera, width * zoom, height * zoom);
  if (!frame) return false;
  drawKeypoints(pen, frame.keypoints, zoom);
  for (const object of frame.objects) drawObject(pen, object, zoom, width * zoom);
  return masked || frame.keypoints.length > 0;
}

function darkenMargins(pen, [left, top]) {
  const { width, height } = pen.canvas;
  pen.fillStyle = "#0009";
  pen.fillRect(0, 0, width, height);
  pen.clearRect(left, top, width - 2 * left, height - 2 * top);
}

function drawMask(pen, mask, scale) {
  pen.fillStyle = colour("mask");
  pen.globalAlpha = 0.55;
  let any = false;
  for (const [x, top, bottom] of strips(mask)) {
    // Whole screen pixels, or seams would show between the columns.
    const left = Math.round(x * scale);
    const width = Math.round((x + 1) * scale) - left;
    if (width) pen.fillRect(left, top * scale, width, (bottom - top) * scale);
    any = true;
  }
  pen.globalAlpha = 1;
  return any;
}

function drawAreas(pen, camera, width, height) {
  const placed = (polygon) => polygon.map(([x, y]) => [x * width, y * height]);
  for (const polygon of camera.ignore ?? [])
    drawPolygon(pen, placed(polygon), colour("ignored"), 0.2, [2, 3]);
  for (const [name, polygon] of Object.entries(camera.zones ?? {})) {
    const corners = placed(polygon);
    const moving = camera.zones_in_motion.includes(name);
    drawPolygon(pen, corners, colour("zone"), moving ? 0.16 : 0.05, moving ? [] : [5, 4]);
    const [x, y] = corners.reduce((best, corner) =>
      corner[0] + corner[1] < best[0] + best[1] ? corner : best,
    );
    pen.fillText(name, x + 7, y + LABEL_HEIGHT + 1);
  }
}

function drawPolygon(pen, corners, tint, opacity, dashes) {
  pen.beginPath();
  for (const corner of corners) pen.lineTo(...corner);
  pen.closePath();
  pen.fillStyle = pen.strokeStyle = tint;
  pen.globalAlpha = opacity;
  pen.fill();
  pen.globalAlpha = 1;
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

function drawKeypoints(pen, keypoints, zoom) {
  pen.fillStyle = colour("keypoints");
  for (const [x, y] of keypoints) pen.fillRect((x + 0.5) * zoom - 1.25, (y + 0.5) * zoom - 1.25, 2.5, 2.5);
}

function drawObject(pen, { id, box }, zoom, rightEdge) {
  const [x, y, width, height] = box.map((value) => value * zoom);
  const label = `#${id}`;
  const labelWidth = pen.measureText(label).width + 8;
  const [left, top] = [Math.min(x - 0.75, rightEdge - labelWidth), Math.max(0, y - LABEL_HEIGHT)];
  pen.fillStyle = pen.strokeStyle = colour("box");
  pen.lineWidth = 1.5;
  pen.strokeRect(x, y, width, height);
  pen.fillRect(left, top, labelWidth, LABEL_HEIGHT);
  pen.fillStyle = colour("screen");
  pen.fillText(label, left + 4, top + LABEL_HEIGHT - 4);
}
