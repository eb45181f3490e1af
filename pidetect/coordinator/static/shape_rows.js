// The zone editor's list: a row for each shape, with its name, its height limits and what is wrong with it.

import { el, fill } from "./dom.js";

const NAME_LABELS = { zone: "Zone name", line: "Line name" };

export class ShapeRow {
  #fault = el("p", { className: "fault", role: "alert" });

  /** Its fields change the shape in place, and then call `onEdit`. */
  constructor(shape, { onChoose, onEdit, onRemove }) {
    const name = shape.kind === "ignored"
      ? el("button", { type: "button" }, "Ignored area")
      : el("input", { value: shape.name, ariaLabel: NAME_LABELS[shape.kind], maxLength: 64 });
    name.oninput = () => (shape.name = name.value.trim());
    name.onclick = () => onChoose(shape);
    const remove = el("button", { type: "button", onclick: () => onRemove(shape) }, "Remove");
    const heights = shape.kind === "zone" && heightFields(shape);
    this.element = el("li", { className: shape.kind, oninput: onEdit }, name, remove, heights, this.#fault);
    this.element.addEventListener("focusin", () => onChoose(shape));
    this.nameField = name;
  }

  update({ chosen, fault }) {
    this.element.classList.toggle("chosen", chosen);
    fill(this.#fault, fault);
  }
}

function heightFields(shape) {
  const fields = ["Least height", "Greatest height"].map((ariaLabel, limit) => {
    const value = shape.heights ? Math.round(1000 * shape.heights[limit]) / 10 : "";
    return el("input", { type: "number", step: "any", placeholder: 100 * limit, ariaLabel, value });
  });
  const oninput = () => {
    const heights = fields.map((field) => Number(field.value || field.placeholder) / 100);
    shape.heights = String(heights) === "0,1" ? undefined : heights;
  };
  return el("p", { className: "heights", oninput }, "Objects", fields[0], "to", fields[1], "% tall");
}
