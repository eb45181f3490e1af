// A dark screen that shows a camera's frame, fitted and centred, at the display's full resolution.

import { address } from "./api.js";
import { el, fill } from "./dom.js";

export class Picture {
  #canvas;
  #photo = el("img", { alt: "", loading: "lazy", hidden: true });
  #caption = el("p");
  #frame;
  #paint;
  #due = false;

  constructor(label) {
    this.#canvas = el("canvas", { role: "img", ariaLabel: label, width: 0, height: 0 });
    this.element = el("div", { className: "screen" }, this.#photo, this.#canvas, this.#caption);
    this.#photo.onerror = () => (this.#photo.hidden = true);
    new ResizeObserver(() => this.#redraw()).observe(this.element);
  }

  /**
   * `frame` has the frame's `width` and `height`, if they are known. `paint` is given a surface:
   * a `pen`, and the `width` and `height` that the frame has on the screen, in CSS pixels.
   */
  draw(frame, paint) {
    [this.#frame, this.#paint] = [frame, paint];
    this.#redraw();
  }

  say(caption) {
    fill(this.#caption, caption);
  }

  /** Puts a stored photo behind the drawing, or none. */
  showPhoto(number) {
    const source = number ? address(`photos/${number}`).href : "";
    this.#photo.hidden = !source;
    if (source && this.#photo.src !== source) this.#photo.src = source;
  }

  #redraw() {
    if (this.#due || !this.#paint) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      if (this.#canvas.clientWidth) this.#paint(this.#blankSurface());
    });
  }

  #blankSurface() {
    const canvas = this.#canvas;
    const density = window.devicePixelRatio;
    canvas.width = canvas.clientWidth * density;
    canvas.height = canvas.clientHeight * density;
    const shape = this.#frame?.width / this.#frame?.height || 4 / 3;
    const width = Math.min(canvas.width, canvas.height * shape);
    const [left, top] = [canvas.width - width, canvas.height - width / shape].map((gap) =>
      Math.floor(gap / 2)
    );

    const pen = canvas.getContext("2d");
    pen.fillStyle = "#0009";
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.clearRect(left, top, canvas.width - 2 * left, canvas.height - 2 * top);
    pen.setTransform(density, 0, 0, density, left, top);
    pen.font = "600 11px system-ui, sans-serif";
    pen.lineJoin = pen.lineCap = "round";
    return { pen, width: width / density, height: width / shape / density };
  }
}
