// Draws shapes over the snapshot, with handles on the chosen one. Corners are x, y from 0 to 1.

import { el, percent } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const MIN_CORNERS = 3;
const MAX_CORNERS = 256;
const STEP = 0.01;
const LONG_STEP = 0.05;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const tidy = (value) => Math.round(value * 1000) / 1000;

/** Moves corners together, as far as all of them stay inside the picture. */
function shifted(corners, shift) {
  const allowed = shift.map((distance, axis) => {
    const values = corners.map((corner) => corner[axis]);
    return Math.min(Math.max(distance, -Math.min(...values)), 1 - Math.max(...values));
  });
  return corners.map((corner) => corner.map((value, axis) => tidy(value + allowed[axis])));
}

export class Polygons {
  #stage;
  #choose;
  #shapes;
  #chosen;
  #placers;

  /** `choose` is called with a shape that is clicked. Shapes are `{name, corners}`, and are changed in place. */
  constructor(stage, choose) {
    this.#stage = stage;
    this.#choose = choose;
  }

  show(shapes, chosen) {
    [this.#shapes, this.#chosen, this.#placers] = [shapes, chosen, []];
    const svg = document.createElementNS(SVG, "svg");
    svg.setAttribute("viewBox", "0 0 1 1");
    svg.setAttribute("preserveAspectRatio", "none");
    const chosenOnTop = [...shapes].sort((a, b) => (a === chosen) - (b === chosen));
    svg.append(...chosenOnTop.map((shape) => this.#polygon(shape)));
    const handles = (chosen?.corners ?? []).flatMap((_, index) => [this.#corner(index), this.#edge(index)]);
    this.#stage.replaceChildren(svg, ...handles);
    this.#place();
  }

  #place() {
    for (const place of this.#placers) place();
  }

  #polygon(shape) {
    const polygon = document.createElementNS(SVG, "polygon");
    polygon.classList.toggle("ignored", shape.name === null);
    polygon.classList.toggle("chosen", shape === this.#chosen);
    if (shape === this.#chosen) this.#drag(polygon, 0, shape.corners.length);
    else polygon.onclick = () => this.#choose(shape);
    this.#placers.push(() => polygon.setAttribute("points", shape.corners.join(" ")));
    return polygon;
  }

  #corner(index) {
    const { corners } = this.#chosen;
    const handle = this.#handle("corner", `Corner ${index + 1}`, () => corners[index]);
    const remove = () => corners.length > MIN_CORNERS && this.#splice(index, 1, []);
    this.#drag(handle, index, 1);
    handle.ondblclick = remove;
    handle.onkeydown = (event) => {
      if (event.key === "Delete" || event.key === "Backspace") remove();
      if (!(event.key in ARROWS)) return;
      event.preventDefault();
      this.#move(
        index,
        [corners[index]],
        ARROWS[event.key].map((sign) => sign * (event.shiftKey ? LONG_STEP : STEP)),
      );
    };
    return handle;
  }

  #edge(index) {
    const { corners } = this.#chosen;
    const middle = () =>
      corners[index].map((value, axis) => tidy((value + corners[(index + 1) % corners.length][axis]) / 2));
    const handle = this.#handle("edge", `Add a corner after corner ${index + 1}`, middle);
    handle.append("+");
    handle.hidden = corners.length >= MAX_CORNERS;
    handle.onclick = () => this.#splice(index + 1, 0, [middle()]);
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
    this.#stage.querySelectorAll(".corner")[index % this.#chosen.corners.length].focus();
  }

  #move(first, from, shift) {
    this.#chosen.corners.splice(first, from.length, ...shifted(from, shift));
    this.#place();
  }

  /** Makes dragging an element move `count` corners, from the one at `first`. */
  #drag(element, first, count) {
    element.onpointerdown = (start) => {
      const from = this.#chosen.corners.slice(first, first + count);
      const { width, height } = this.#stage.getBoundingClientRect();
      element.setPointerCapture(start.pointerId);
      element.onpointermove = ({ clientX, clientY }) =>
        this.#move(first, from, [(clientX - start.clientX) / width, (clientY - start.clientY) / height]);
      element.onlostpointercapture = () => (element.onpointermove = null);
    };
  }
}
