// Draws the editor's shapes over the snapshot, with their names, and handles on the chosen one.

import { el, percent } from "./dom.js";
import { arrowOf, between, centreOf, extents } from "./geometry.js";

const SVG = "http://www.w3.org/2000/svg";
const MIN_CORNERS = 3;
const MAX_CORNERS = 256; // The camera's limit.
const STEP = 0.01; // Of the picture, for an arrow key.
const LONG_STEP = 0.05; // The same with Shift.
const FINGER_PIXELS = 64; // An edge shorter than this has no room for a third handle.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const rounded = (value) => Math.round(value * 1000) / 1000;

/** Moves corners together, as far as all of them stay inside the picture. */
function shifted(corners, shift) {
  const allowed = extents(corners).map(([least, most], axis) =>
    Math.min(Math.max(shift[axis], -least), 1 - most)
  );
  return corners.map((corner) => corner.map((value, axis) => rounded(value + allowed[axis])));
}

export class Stage {
  #element;
  #onChoose;
  #shapes = [];
  #chosen;
  /** Functions that each put one element where its shape now is. */
  #placers = [];

  /** Shapes are changed in place. `onChoose` is called with one that is pressed. */
  constructor(element, onChoose) {
    [this.#element, this.#onChoose] = [element, onChoose];
    new ResizeObserver(() => this.place()).observe(element);
  }

  show(shapes, chosen) {
    [this.#shapes, this.#chosen, this.#placers] = [shapes, chosen, []];
    const svg = document.createElementNS(SVG, "svg");
    svg.setAttribute("viewBox", "0 0 1 1");
    svg.setAttribute("preserveAspectRatio", "none");
    // Smaller shapes lie on top, so that each can be reached.
    const areaOf = ({ kind, corners }) =>
      kind === "line" ? 0 : extents(corners).reduce((area, [least, most]) => area * (most - least), 1);
    svg.append(...[...shapes].sort((a, b) => areaOf(b) - areaOf(a)).map((shape) => this.#polygon(shape)));
    const labels = shapes.map((shape) => this.#label(shape));
    this.#element.replaceChildren(svg, ...labels, ...(chosen ? this.#handles(chosen) : []));
    this.place();
  }

  place() {
    for (const place of this.#placers) place();
  }

  #polygon(shape) {
    const polygon = document.createElementNS(SVG, "polygon");
    polygon.classList.add(shape.kind);
    polygon.classList.toggle("chosen", shape === this.#chosen);
    this.#drag(polygon, shape, 0, shape.corners.length);
    this.#placers.push(() => polygon.setAttribute("points", shape.corners.join(" ")));
    return polygon;
  }

  #label(shape) {
    const label = el("span", { className: `label ${shape.kind}` });
    this.#drag(label, shape, 0, shape.corners.length);
    this.#placers.push(() => {
      const [x, y] = [centreOf(shape.corners)[0], extents(shape.corners)[1][0]];
      const side = shape.kind === "line" ? ` · right is ${arrowOf(shape.corners, "right")}` : "";
      label.textContent = (shape.name ?? "ignored") + side;
      // It slides along itself, so that it never leaves the picture.
      label.style.translate = `${percent(-x)} ${y < 0.12 ? "50%" : "-150%"}`;
      [label.style.left, label.style.top] = [x, y].map(percent);
    });
    return label;
  }

  #handles(shape) {
    const { corners, kind } = shape;
    const whole = this.#handle("whole", "Move the whole shape", () => centreOf(corners));
    this.#steer(whole, 0, corners.length);
    const own = corners.flatMap((_, index) => [
      this.#corner(index),
      ...(kind === "line" ? [] : [this.#edge(index)]),
    ]);
    return [...(kind === "zone" ? [0, 1].map((limit) => this.#ruler(shape, limit)) : []), ...own, whole];
  }

  /** A bar as tall as the zone's least or greatest height, standing in the zone. */
  #ruler(shape, limit) {
    const ruler = el("i", { className: "ruler" });
    this.#placers.push(() => {
      const [[left, right], [, bottom]] = extents(shape.corners);
      const height = Math.min(shape.heights?.[limit] ?? 0, 1);
      ruler.hidden = !(height > 0 && height < 1);
      ruler.style.left = percent(left + (right - left) * (0.25 + 0.5 * limit));
      [ruler.style.top, ruler.style.height] = [Math.max(0, bottom - height), height].map(percent);
    });
    return ruler;
  }

  #corner(index) {
    const { corners } = this.#chosen;
    const handle = this.#handle("corner", `Corner ${index + 1}`, () => corners[index]);
    const remove = () => corners.length > MIN_CORNERS && this.#splice(index, 1, []);
    this.#steer(handle, index, 1);
    handle.ondblclick = remove;
    handle.addEventListener("keydown", ({ key }) => ["Delete", "Backspace"].includes(key) && remove());
    return handle;
  }

  #edge(index) {
    const { corners } = this.#chosen;
    const ends = () => [corners[index], corners[(index + 1) % corners.length]];
    const middle = () => between(...ends(), 0.5).map(rounded);
    const handle = this.#handle("edge", `Add a corner after corner ${index + 1}`, middle);
    handle.append("+");
    handle.onclick = () => this.#splice(index + 1, 0, [middle()]);
    this.#placers.push(() => {
      const [[x1, y1], [x2, y2]] = ends();
      const pixels = Math.hypot(
        (x2 - x1) * this.#element.clientWidth,
        (y2 - y1) * this.#element.clientHeight,
      );
      handle.hidden = corners.length >= MAX_CORNERS || pixels < FINGER_PIXELS;
    });
    return handle;
  }

  #handle(kind, ariaLabel, position) {
    const handle = el("button", { type: "button", className: `handle ${kind}`, ariaLabel });
    this.#placers.push(() => ([handle.style.left, handle.style.top] = position().map(percent)));
    return handle;
  }

  #splice(index, removed, added) {
    this.#chosen.corners.splice(index, removed, ...added);
    this.show(this.#shapes, this.#chosen);
    this.#element.querySelectorAll(".corner")[index % this.#chosen.corners.length].focus();
  }

  #move(shape, first, from, shift) {
    shape.corners.splice(first, from.length, ...shifted(from, shift));
    this.place();
  }

  /** Makes a handle move `count` corners of the chosen shape, from the one at `first`, by pointer or keys. */
  #steer(handle, first, count) {
    const shape = this.#chosen;
    this.#drag(handle, shape, first, count);
    handle.onkeydown = (event) => {
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      const shift = ARROWS[event.key].map((sign) => sign * (event.shiftKey ? LONG_STEP : STEP));
      this.#move(shape, first, shape.corners.slice(first, first + count), shift);
    };
  }

  /** The shape is chosen when it is let go, since drawing it anew would end the drag. */
  #drag(element, shape, first, count) {
    element.onpointerdown = (start) => {
      const from = shape.corners.slice(first, first + count);
      const { width, height } = this.#element.getBoundingClientRect();
      element.setPointerCapture(start.pointerId);
      element.onpointermove = ({ clientX, clientY }) =>
        this.#move(shape, first, from, [
          (clientX - start.clientX) / width,
          (clientY - start.clientY) / height,
        ]);
      element.onlostpointercapture = () => {
        element.onpointermove = null;
        if (shape !== this.#chosen) this.#onChoose(shape);
      };
    };
  }
}
