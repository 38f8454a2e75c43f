// Small helpers for the page. Text only ever goes in as text.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const percent = (share) => `${Math.round(100 * share)}%`;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A cleared context that draws in CSS pixels, as sharply as the screen allows. */
export function freshContext(canvas, like = canvas) {
  const [width, height] = [like.clientWidth, like.clientHeight].map((side) =>
    Math.round(side * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, like.clientWidth, like.clientHeight);
  return context;
}

/** A function that runs one call at a time, and of those that had to wait, only the latest. */
export function latestOnly(work) {
  let waiting = null;
  let busy = false;
  return async (...given) => {
    waiting = given;
    if (busy) return;
    busy = true;
    while (waiting) {
      const now = waiting;
      waiting = null;
      // The link reports a lost server, so these side questions need not.
      await work(...now).catch(() => {});
    }
    busy = false;
  };
}

export function complain(text) {
  $("#trouble").hidden = !text;
  $("#trouble span").textContent = text;
}
