// Points are [x, y], with y downwards.

const ARROWS = "→↘↓↙←↖↑↗";
const AS_TEXT = "\uFE0E"; // Or a phone shows some arrows as emoji.

/** The least and greatest x, then the same for y. */
export const extents = (points) =>
  [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });

export const centreOf = (points) => extents(points).map(([least, greatest]) => (least + greatest) / 2);

export const between = (from, to, share) => from.map((value, axis) => value + (to[axis] - value) * share);

export const cornersOf = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x + width, y + height],
  [x, y + height],
];

/** Which way a crossing to that side of a line goes in the picture, as an arrow. */
export function arrowOf([[x1, y1], [x2, y2]], direction) {
  const angle = Math.atan2(y2 - y1, x2 - x1) + (direction === "right" ? 1 : -1) * (Math.PI / 2);
  return ARROWS.at(Math.round(angle / (Math.PI / 4)) % ARROWS.length) + AS_TEXT;
}
