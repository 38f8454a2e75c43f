// Which part of the scene the canvas shows. Points in the scene are (x, y), in its pixels.

import { clamp } from "./dom.js";

const MARGIN = 0.94;
const CLOSEST = 64;

export class Viewer {
  size = [1, 1];
  centre = [0, 0];
  scale = 1;
  #isFitted = true;

  constructor(canvas, onMove) {
    Object.assign(this, { canvas, onMove });
    new ResizeObserver(() => (this.#isFitted ? this.fit() : onMove())).observe(canvas);
    const turn = (event) => {
      event.preventDefault();
      const distance = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
      this.zoom(Math.exp(-clamp(distance, -200, 200) / 500), event.offsetX, event.offsetY);
    };
    canvas.addEventListener("wheel", turn, { passive: false });
  }

  get width() {
    return this.canvas.clientWidth;
  }

  get height() {
    return this.canvas.clientHeight;
  }

  get #fittingScale() {
    return MARGIN * Math.min(this.width / this.size[1], this.height / this.size[0]);
  }

  toScene(x, y) {
    const [across, down] = this.centre;
    return [across + (x - this.width / 2) / this.scale, down + (y - this.height / 2) / this.scale];
  }

  toScreen(x, y) {
    const [across, down] = this.centre;
    return [(x - across) * this.scale + this.width / 2, (y - down) * this.scale + this.height / 2];
  }

  contains([x, y]) {
    return x >= 0 && y >= 0 && x < this.size[1] && y < this.size[0];
  }

  fit(size = this.size) {
    this.size = size;
    this.moveTo([size[1] / 2, size[0] / 2], this.#fittingScale);
    this.#isFitted = true;
  }

  moveTo([x, y], scale = this.scale) {
    this.centre = [clamp(x, 0, this.size[1]), clamp(y, 0, this.size[0])];
    [this.scale, this.#isFitted] = [scale, false];
    this.onMove();
  }

  /** Moves only if the point is out of view, or too small to paint. */
  reveal(point) {
    const [x, y] = this.toScreen(...point);
    const isClear = Math.min(x, y, this.width - x, this.height - y) > 20 && this.scale >= 1;
    if (isClear) this.onMove();
    else this.moveTo(point, Math.max(this.scale, 2));
  }

  pan(dx, dy) {
    this.moveTo([this.centre[0] - dx / this.scale, this.centre[1] - dy / this.scale]);
  }

  /** The scene's point under (x, y) stays there. */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const [across, down] = this.toScene(x, y);
    const least = this.#fittingScale / 2;
    const scale = clamp(this.scale * factor, least, Math.max(CLOSEST, 4 * least));
    const centre = [across - (x - this.width / 2) / scale, down - (y - this.height / 2) / scale];
    this.moveTo(centre, scale);
  }
}
