// The line to the server: edits go out in order, and its state comes back.

import { complain } from "./dom.js";

const RETRY_MS = 1000;
const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));

class Refusal extends Error {
  constructor(text, status) {
    super(text);
    this.status = status;
  }
}

export async function ask(path, body, signal) {
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(path, { ...options, signal });
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response.json();
}

export class Link {
  state = null;
  cube = 0;
  connected = true;
  failed = false;
  /** Edits that the server has not yet confirmed to be on disk. */
  unsaved = [];
  #last = null;
  #watching = new AbortController();

  constructor(onChange) {
    this.onChange = onChange;
    addEventListener("beforeunload", (event) => this.unsaved.length && event.preventDefault());
  }

  async watch(cube) {
    this.#watching.abort();
    const { signal } = (this.#watching = new AbortController());
    this.cube = cube;
    let known = "";
    while (!signal.aborted) {
      try {
        const state = await ask(`${cube}/state?known=${known}`, null, signal);
        known = state.stamp;
        this.connected = true;
        this.#take(state, cube);
      } catch {
        if (signal.aborted) return;
        [this.connected, known] = [false, ""];
        this.onChange();
        await pause();
      }
    }
  }

  /** Resolves to the revision that holds the edit, or to null if it was refused. */
  send(edit) {
    this.#last = new Promise((resolve) => {
      const body = { ...edit, id: crypto.randomUUID(), revision: this.state.revision };
      this.unsaved.push({ cube: this.cube, body, resolve });
      if (this.unsaved.length === 1) this.#drain();
      this.onChange();
    });
    return this.#last;
  }

  /** Resolves once every edit so far has been answered. */
  async settled() {
    await this.#last;
  }

  async #drain() {
    while (this.unsaved.length) {
      const { cube, body, resolve } = this.unsaved[0];
      let state = null;
      try {
        state = await ask(`${cube}/edit`, body);
        complain("");
      } catch (error) {
        // 403 comes from a new server on the same port, which has another token.
        if (!(error instanceof Refusal) || error.status === 403) {
          this.connected = false;
          this.onChange();
          await pause();
          continue;
        }
        complain(error.message);
      }
      this.unsaved.shift();
      this.failed = !state;
      // The edits that wait were made on top of this one.
      for (const { body: next } of state ? this.unsaved : []) {
        next.revision = Math.max(next.revision, state.revision);
      }
      resolve(state?.revision ?? null);
      if (state?.revision > this.state.revision) this.#take(state, cube);
      else this.onChange();
    }
  }

  #take(state, cube) {
    if (cube === this.cube && !(state.revision < this.state?.revision)) this.state = state;
    else if (state.revision > this.state.revision) this.state.revision = state.revision;
    this.onChange();
  }
}
