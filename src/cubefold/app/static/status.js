// What the page says: whether the work is saved, how good the map is, and what to do next.

import { $, element, percent } from "./dom.js";

const TOOL_HINTS = {
  brush: "Paint where the map is wrong. Scroll to zoom, and hold Space to move.",
  erase: "Drag over labels to take them away.",
  polygon: "Click each corner. Enter closes the polygon, and Esc drops it.",
  fill: "Click to label the joined pixels that have like spectra.",
  pan: "Drag to move, and scroll to zoom.",
};

function say(selector, state, text) {
  $(selector).dataset.state = state;
  if ($(selector).textContent !== text) $(selector).textContent = text;
}

export function showStatus({ state, connected, failed, unsaved }, classList) {
  const waiting = unsaved.length ? `: ${unsaved.length} not saved` : "";
  if (!connected) say("#saving", "failed", `Disconnected${waiting}`);
  else if (unsaved.length) say("#saving", "working", "Saving");
  else if (failed) say("#saving", "failed", "Last change not saved");
  else say("#saving", "done", "Saved");

  const share = state.progress % 1 ? ` ${percent(state.progress)}` : "";
  if (!connected) say("#working", "done", "");
  else if (state.task === "clusters") say("#working", "working", `Clustering${share}`);
  else if (state.task) say("#working", "working", `Mapping${share}`);
  else if (state.error) say("#working", "failed", "Mapping failed");
  else say("#working", "done", state.verdict ? "Map up to date" : "");

  $("#undo").disabled = !state.canUndo && !unsaved.length;
  $("#redo").disabled = !state.canRedo && !unsaved.length;
  $("#accept").disabled = !state.verdict || Boolean(state.task || state.error);
  showVerdict(state.verdict, classList);
}

function showVerdict(verdict, classList) {
  const [value, low, high] = verdict?.accuracy ?? [];
  $("#accuracy").textContent = verdict?.accuracy ? percent(value) : "";
  $("#verdict").title = verdict?.sentence ?? "";
  $("#verdict").textContent = verdict?.accuracy
    ? `Probably ${percent(low)} to ${percent(high)}, averaged over the classes, from labels held out.`
    : (verdict?.sentence ?? "It shows once the classes are painted in a few places.");
  const lines = (verdict?.confused ?? []).flatMap(([one, other, share]) => {
    const [truth, taken] = [classList.find(one), classList.find(other)];
    if (!truth || !taken) return [];
    return [`${truth.name} mistaken for ${taken.name}: ${percent(share)}`];
  });
  $("#confused").replaceChildren(...lines.map((line) => element("li", {}, line)));
}

export function hint({ state, connected }, chosen, tool) {
  if (!connected) return "The server does not answer. If it has stopped, run the command again.";
  if (state.error) return state.error;
  if (!chosen) return "Start by adding a class and painting on it, or name a cluster on the right.";
  if (state.canMap || tool !== "brush") return TOOL_HINTS[tool];
  if (!chosen.pixels) return `Paint a stroke or two on “${chosen.name}”.`;
  return "Now paint a second class, and the map appears.";
}

export function reading(pixel, classList) {
  const place = `Row ${pixel.row}, column ${pixel.column}`;
  const mapped = classList.find(pixel.value);
  if (!pixel.spectrum) return `${place}: no data`;
  if (!mapped) return pixel.cluster ? `${place}: cluster ${pixel.cluster}` : place;
  const novel = pixel.novelty > 1 ? ", but unlike every class" : "";
  return `${place}: ${mapped.name}, ${percent(pixel.confidence)} sure${novel}`;
}
