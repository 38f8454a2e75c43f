// The pointer's work: strokes, polygons, fills and panning, and how they look until they are saved.

import { $ } from "./dom.js";

const CLOSING_PIXELS = 9;
const MOST_POINTS = 5000;

export class Tools {
  tool = "brush";
  spaceIsDown = false;
  /** The place that "Where next" chose. */
  target = null;
  #cursor = null;
  #shape = null;
  #panFrom = null;
  /** Shapes that were sent, drawn here until the labels' tiles show them. */
  #sent = [];

  /** `page` gives the chosen class, and is told of edits, hovering, and what to redraw. */
  constructor(viewer, page) {
    Object.assign(this, { viewer, page });
    const on = (name, handler) =>
      viewer.canvas.addEventListener(name, (event) => {
        handler(event, viewer.toScene(event.offsetX, event.offsetY));
        page.redraw();
      });
    on("pointerdown", (event, point) => this.#press(event, point));
    on("pointermove", (event, point) => this.#move(event, point));
    on("pointerup", () => this.#lift());
    on("pointercancel", () => this.#lift());
    on("pointerleave", () => (this.#cursor = null));
    on("dblclick", () => this.finish());
    on("contextmenu", (event) => event.preventDefault());
  }

  cancel() {
    this.#shape = this.target = null;
    this.page.redraw();
  }

  async finish() {
    const shape = this.#shape;
    if (!shape || (shape.action === "polygon" && shape.points.length < 3)) return;
    this.#shape = this.target = null;
    this.#sent.push(shape);
    const points = shape.points.map((point) => point.map((at) => Math.floor(100 * at) / 100));
    shape.revision = (await this.page.send({ ...shape, points })) ?? -1;
    this.page.redraw();
  }

  /** The labels' tiles now show every edit up to this revision. */
  shownUpTo(revision) {
    this.#sent = this.#sent.filter((shape) => !(shape.revision <= revision));
  }

  #press(event, point) {
    document.activeElement.blur();
    this.viewer.canvas.setPointerCapture(event.pointerId);
    if (event.button || this.spaceIsDown || this.tool === "pan") {
      this.#panFrom = [event.offsetX, event.offsetY];
    } else if (this.#shape?.action === "polygon") {
      const [x, y] = this.#shape.points[0];
      const gap = Math.hypot(point[0] - x, point[1] - y) * this.viewer.scale;
      if (gap < CLOSING_PIXELS) this.finish();
      else this.#shape.points.push(point);
    } else if (this.tool !== "fill" || this.viewer.contains(point)) {
      this.#begin(point);
    }
  }

  #begin(point) {
    const paint = this.tool === "erase" ? { colour: "#ffffff80" } : this.page.classToPaint();
    if (!paint) return;
    this.#shape = {
      action: this.tool,
      value: paint.value,
      colour: paint.colour,
      points: [point],
      width: Number($("#width").value),
      tolerance: $("#tolerance").value / 100,
    };
  }

  #move(event, point) {
    this.#cursor = point;
    if (this.#panFrom) {
      this.viewer.pan(event.offsetX - this.#panFrom[0], event.offsetY - this.#panFrom[1]);
      this.#panFrom = [event.offsetX, event.offsetY];
    } else if (hasWidth(this.#shape?.action)) {
      if (this.#shape.points.push(point) < MOST_POINTS) return;
      this.finish();
      this.#begin(point);
    } else if (this.viewer.contains(point)) {
      this.page.hover(Math.floor(point[1]), Math.floor(point[0]));
    }
  }

  #lift() {
    if (!this.#panFrom && this.#shape?.action !== "polygon") this.finish();
    this.#panFrom = null;
  }

  draw(context) {
    context.lineCap = context.lineJoin = "round";
    for (const shape of this.#sent) this.#drawShape(context, shape, shape.points);
    if (this.#shape) {
      const ahead = this.#shape.action === "polygon" && this.#cursor ? [this.#cursor] : [];
      this.#drawShape(context, this.#shape, [...this.#shape.points, ...ahead]);
    }
    if (this.target) this.#ring(context, this.target, 18, 3);
    if (this.#cursor && hasWidth(this.tool)) {
      this.#ring(context, this.#cursor, ($("#width").value * this.viewer.scale) / 2, 1);
    }
  }

  #drawShape(context, { action, colour, width }, points) {
    context.beginPath();
    // The first point twice, so that a single click makes a dot.
    for (const point of [points[0], ...points]) context.lineTo(...this.viewer.toScreen(...point));
    context.strokeStyle = colour;
    context.lineWidth = hasWidth(action) ? Math.max(1, width * this.viewer.scale) : 2;
    context.stroke();
    if (action !== "polygon") return;
    context.fillStyle = `${colour}70`;
    context.fill("evenodd");
    this.#ring(context, points[0], 4, 1);
  }

  /** White on black, to show on any ground. */
  #ring(context, point, radius, thickness) {
    context.beginPath();
    context.arc(...this.viewer.toScreen(...point), radius, 0, 2 * Math.PI);
    for (const [strokeStyle, lineWidth] of [
      ["#000b", thickness + 2],
      ["#fff", thickness],
    ]) {
      Object.assign(context, { strokeStyle, lineWidth }).stroke();
    }
  }
}

export const hasWidth = (tool) => tool === "brush" || tool === "erase";
