// The keyboard. A button names its own key, so the list on the page cannot drift from the truth.

import { $, all, element } from "./dom.js";

/** `others` are [keys, what they do, a handler of the key's index, and perhaps their caption]. */
export function bindKeys(others) {
  const buttons = all("[data-key]").map((button) => {
    const { key, does } = button.dataset;
    button.title = `${does} (${caption(key)})`;
    return [[key], does, () => button.click()];
  });
  const bindings = [...buttons, ...others];
  for (const [keys, does, , shown = keys.map(caption).join(" ")] of bindings) {
    $("#keys dl").append(element("dt", {}, element("kbd", {}, shown)), element("dd", {}, does));
  }
  $("#help").onclick = () => $("#keys").showModal();

  addEventListener("keydown", (event) => {
    if (belongsToControl(event)) return;
    let key = event.key.length === 1 ? event.key.toLowerCase().replace("=", "+") : event.key;
    if ((event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph")) {
      if (!["z", "y"].includes(key)) return;
      if (event.shiftKey) key = "y";
    }
    const [keys, , handler] = bindings.find(([own]) => own.includes(key)) ?? [];
    if (!keys) return;
    event.preventDefault();
    handler(keys.indexOf(key));
  });
  // After a click, Space and Enter go back to the picture. Whoever uses Tab keeps the focus.
  addEventListener("pointerup", ({ target }) => target.closest?.("button, [type=range]")?.blur());
}

const caption = (key) => (key.length === 1 ? key.toUpperCase() : key);

function belongsToControl({ target, key }) {
  if ($("dialog[open]") || target.matches('[type="text"]:not([readonly])')) return true;
  return target.matches("button, select, input:not([readonly])") && /^( |Enter|Arrow)/.test(key);
}
