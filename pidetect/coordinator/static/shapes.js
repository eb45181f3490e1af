// The zone editor's shapes, `{kind, name, corners, heights}`: from and to the API, checked, and merged.
// A kind is "zone", "line" or "ignored". Corners and heights are shares of the picture.

const TABLES = { zone: ["zones", "zone_heights"], line: ["lines"] };
const BREAKS_A_TOPIC = /[/+#\p{Cc}]/u;

export const shapesOf = ({ zones, lines, ignore, zone_heights }) => {
  const heights = new Map(Object.entries(zone_heights));
  return [
    ...Object.entries(zones).map(([name, corners]) => ({
      kind: "zone",
      name,
      corners,
      heights: heights.get(name),
    })),
    ...Object.entries(lines).map(([name, corners]) => ({ kind: "line", name, corners })),
    ...ignore.map((corners) => ({ kind: "ignored", corners })),
  ];
};

export function areasOf(shapes) {
  const ofKind = (kind) => shapes.filter((shape) => shape.kind === kind);
  const table = (some, key) => Object.fromEntries(some.map((shape) => [shape.name, shape[key]]));
  const limited = shapes.filter((shape) => shape.heights);
  return {
    zones: table(ofKind("zone"), "corners"),
    lines: table(ofKind("line"), "corners"),
    ignore: ofKind("ignored").map((shape) => shape.corners),
    zone_heights: table(limited, "heights"),
  };
}

const contentOf = ({ kind, name, corners, heights }) => JSON.stringify([kind, name, corners, heights]);

export const areSame = (some, others) => some.map(contentOf).join() === others.map(contentOf).join();

/** What the user did to `base` to get `mine`, done to `theirs`. Where both changed a shape, mine wins. */
export function merged(base, mine, theirs) {
  const without = (some, others) => some.filter((one) => !others.some((other) => areSame([one], [other])));
  const [added, removed] = [without(mine, base), without(base, mine)];
  const isReplaced = (shape) =>
    shape.name && added.some((own) => own.kind === shape.kind && own.name === shape.name);
  return [...without(theirs, [...removed, ...added]).filter((shape) => !isReplaced(shape)), ...added];
}

/** Why the camera would refuse this shape, if it would. */
export function faultOf(shape, shapes) {
  const { kind, name, corners, heights } = shape;
  if (name === "") return "Give it a name.";
  if (name && BREAKS_A_TOPIC.test(name)) return "A name cannot have /, + or # in it.";
  const namesake = name && shapes.find((other) => other.kind === kind && other.name === name);
  if (namesake && namesake !== shape) return `Another ${kind} has this name.`;
  if (kind === "line") return String(corners[0]) === String(corners[1]) && "Its two ends are at one spot.";
  if (isFlat(corners)) return "Its corners lie on one line, so it covers nothing.";
  if (heights && !(0 <= heights[0] && heights[0] < heights[1] && heights[1] <= 1)) {
    return "Heights run from 0 to 100%, the smaller first.";
  }
  return false;
}

/** The shape that a camera's refusal names by its setting, and the rest of the sentence. */
export function blamed(shapes, refusal) {
  const ignored = shapes.filter((shape) => shape.kind === "ignored");
  const keysOf = (shape) => {
    if (shape.kind === "ignored") return [`ignore[${ignored.indexOf(shape)}]`];
    const names = [shape.name, JSON.stringify(shape.name)];
    return TABLES[shape.kind].flatMap((table) => names.map((name) => `${table}.${name}`));
  };
  const matches = shapes.flatMap((shape) =>
    keysOf(shape).map((key) => ({ shape, rest: refusal.split(`scene.${key}`)[1] }))
  );
  // One name may begin another, so the longest that fits is meant.
  const [best] = matches.filter(({ rest }) => rest).sort((one, other) => one.rest.length - other.rest.length);
  return best && { shape: best.shape, fault: `It${best.rest}.` };
}

function isFlat([[x0, y0], ...others]) {
  const spokes = others.map(([x, y]) => [x - x0, y - y0]);
  return spokes.every(([x1, y1]) => spokes.every(([x2, y2]) => Math.abs(x1 * y2 - x2 * y1) < 1e-9));
}
