// One layer of the picture. A tile keeps its old image until the new one has arrived.

import { freshContext } from "./dom.js";

const MOST_TILES = 400;
const MOST_REQUESTS = 3;

export class TileLayer {
  #tiles = new Map();
  #requests = 0;
  #arrivals = 0;
  /** The layer as last drawn, since most frames change one layer or only the cursor. */
  #sheet = document.createElement("canvas");
  #drawn = "";

  constructor(cube, size, side, redraw) {
    Object.assign(this, { cube, size, side, redraw });
    this.top = Math.max(0, Math.ceil(Math.log2(Math.max(...size) / side)));
  }

  /**
   * Draws `source`, a layer's name and query, and says whether all in view is up to date.
   * It is drawn once for each of `styles`: properties of the context, such as a filter.
   */
  draw(context, viewer, source, styles = [{}]) {
    const level = Math.min(this.top, Math.max(0, Math.floor(-Math.log2(viewer.scale))));
    const span = this.side * 2 ** level;
    const [left, top] = viewer.toScene(0, 0);
    const [right, bottom] = viewer.toScene(viewer.width, viewer.height);
    const range = (from, to, size) => {
      const first = Math.max(0, Math.floor(from / span));
      const length = Math.ceil(Math.min(to, size) / span) - first;
      return Array.from({ length }, (_, index) => first + index);
    };
    const columns = range(left, right, this.size[1]);
    const places = range(top, bottom, this.size[0]).flatMap((row) => columns.map((c) => [row, c]));
    const isFresh = places.map((place) => this.#fetch([level, ...place].join("/"), source));
    const look = JSON.stringify([left, top, right, bottom, viewer.width, this.#arrivals, styles]);
    if (look !== this.#drawn) {
      const own = freshContext(this.#sheet, viewer.canvas);
      own.imageSmoothingEnabled = viewer.scale < 1;
      for (const style of styles) {
        Object.assign(own, style);
        for (const place of places) this.#drawTile(own, viewer, level, ...place);
      }
      this.#drawn = look;
    }
    if (this.#sheet.width * this.#sheet.height) {
      context.drawImage(this.#sheet, 0, 0, viewer.width, viewer.height);
    }
    return !isFresh.includes(false);
  }

  /** From the tile itself, or until that is there, from a coarser one. */
  #drawTile(context, viewer, level, row, column) {
    const span = this.side * 2 ** level;
    const [x, y] = [column * span, row * span];
    const [width, height] = [Math.min(span, this.size[1] - x), Math.min(span, this.size[0] - y)];
    // Whole device pixels leave no seams between tiles.
    const snap = (value) => Math.round(value * devicePixelRatio) / devicePixelRatio;
    const [left, top] = viewer.toScreen(x, y).map(snap);
    const [right, bottom] = viewer.toScreen(x + width, y + height).map(snap);
    for (let up = 0; level + up <= this.top; up++) {
      const image = this.#tiles.get(`${level + up}/${row >> up}/${column >> up}`)?.image;
      if (!image) continue;
      const step = 2 ** (level + up);
      const from = [(x / step) % this.side, (y / step) % this.side, width / step, height / step];
      context.drawImage(image, ...from, left, top, right - left, bottom - top);
      return;
    }
  }

  #fetch(key, [name, query]) {
    const url = `${this.cube}/tile/${name}/${key}?${query}`;
    const tile = this.#tiles.get(key) ?? {};
    // A map remembers its order, so the first key is the one that was used longest ago.
    this.#tiles.delete(key);
    this.#tiles.set(key, tile);
    if (this.#tiles.size > MOST_TILES) this.#tiles.delete(this.#tiles.keys().next().value);
    if (tile.url !== url && !tile.loading && this.#requests < MOST_REQUESTS) this.#load(tile, url);
    return tile.url === url;
  }

  /** A stroke leaves most tiles as they were, and those need no drawing. */
  async #take(tile, bytes) {
    if (tile.bytes?.length === bytes.length && tile.bytes.every((b, i) => b === bytes[i])) return;
    Object.assign(tile, { bytes, image: await createImageBitmap(new Blob([bytes])) });
    this.#arrivals++;
  }

  async #load(tile, url) {
    tile.loading = true;
    this.#requests++;
    try {
      const response = await fetch(url);
      if (response.ok) await this.#take(tile, new Uint8Array(await response.arrayBuffer()));
      else if (response.status !== 403) this.trouble = await response.text();
      tile.url = url;
    } catch {
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
    tile.loading = false;
    this.#requests--;
    this.redraw();
  }
}
