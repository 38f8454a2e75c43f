// Puts the page together.

import { drawChart } from "./chart.js";
import { ClassList, listClusters } from "./classes.js";
import { $, all, complain, freshContext, latestOnly } from "./dom.js";
import { bindKeys } from "./keys.js";
import { Link, ask } from "./link.js";
import { hint, reading, showStatus } from "./status.js";
import { TileLayer } from "./tiles.js";
import { Tools, hasWidth } from "./tools.js";
import { Viewer } from "./viewer.js";

const COMPONENTS = 8;
/** Shadows set the strokes off from the map. The last pass covers those on the next tile. */
const OUTLINE = [1, -1, 0].map((by) => ({
  shadowColor: by ? "#000" : "#0000",
  shadowOffsetX: by,
  shadowOffsetY: by,
}));
const RAMPS = { confidence: ["unsure", "sure"], novelty: ["familiar", "unlike every class"] };

const setup = await ask("setup");
const canvas = $("#scene");
let cube, layers, ignored, spectraRevision;
/** The layer that the user chose; "" for none. Until then, the clusters and then the map. */
let chosenLayer = null;
let [showsLabels, isDrawDue, pixel, spectra] = [true, false, null, []];

const link = new Link(refresh);
const classList = new ClassList(link, showHint);
const viewer = new Viewer(canvas, () => (redraw(), tellView()));
const tools = new Tools(viewer, {
  redraw,
  send(edit) {
    if (chosenLayer === "clusters") chosenLayer = null;
    return link.send(edit);
  },
  classToPaint() {
    if (!classList.chosen) complain("Add a class first, with the button on the left.");
    return classList.chosen;
  },
  hover: latestOnly(async (row, column) => {
    pixel = { row, column, ...(await ask(`${link.cube}/pixel/${row}/${column}`)) };
    showSpectra();
  }),
});

const layer = () => chosenLayer ?? (link.state?.canMap === false ? "clusters" : "map");

let toldView = "";
const tellView = latestOnly(async () => {
  const [column, row] = viewer.centre;
  const view = [`${link.cube}/view`, { row, column, clusters: layer() === "clusters" }];
  if (JSON.stringify(view) === toldView) return;
  await ask(...view);
  toldView = JSON.stringify(view);
});

const fetchSpectra = latestOnly(async () => {
  const { revision } = link.state;
  if (revision === spectraRevision) return;
  [spectra, spectraRevision] = [await ask("spectra"), revision];
  showSpectra();
});

function redraw() {
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

function draw() {
  isDrawDue = false;
  if (!link.state) return;
  const { revision, version, classes } = link.state;
  const context = freshContext(canvas);
  const view = $("#view").value + ($("#number-row").hidden ? "" : `:${$("#number").value}`);
  // The scene's own colours fade under a layer, so that the layer's stay true to its legend.
  const filter = layer() ? `saturate(${Math.max(0, 1 - $("#opacity").value / 70)})` : "none";
  const complete = [layers.scene.draw(context, viewer, [view, ""], [{ filter }])];
  if (layer()) {
    const colours = classes.map((each) => each.value + each.colour.slice(1)).join("");
    const query = `version=${version}&colours=${colours}&ignored=${[...ignored]}`;
    context.globalAlpha = $("#opacity").value / 100;
    complete.push(layers.over.draw(context, viewer, [layer(), query]));
    context.globalAlpha = 1;
  }
  const hasLabels =
    !showsLabels || layers.labels.draw(context, viewer, ["labels", revision], OUTLINE);
  if (hasLabels) tools.shownUpTo(revision);
  tools.draw(context);
  canvas.ariaBusy = !hasLabels || complete.includes(false) || Boolean(link.state.task);
  if (layers.scene.trouble) complain(layers.scene.trouble);
  layers.scene.trouble = "";
}

function refresh() {
  if (!link.state) return;
  classList.show(link.state.classes);
  showStatus(link, classList);
  showControls();
  fetchSpectra();
  tellView();
}

function showHint() {
  if (link.state) $("#hint").textContent = hint(link, classList.chosen, tools.tool);
}

function showSpectra() {
  const known = spectra.filter(({ value }) => classList.find(value));
  const classes = known.map((each) => ({ ...each, ...classList.find(each.value) }));
  drawChart($("#chart"), cube, classes, pixel?.spectrum);
  if (pixel) $("#reading").textContent = reading(pixel, classList);
}

function showControls() {
  canvas.dataset.tool = tools.tool;
  for (const each of all("#tools button")) each.ariaPressed = each.dataset.tool === tools.tool;
  for (const each of all("#layers button")) each.ariaPressed = each.dataset.layer === layer();
  const view = $("#view").value;
  $("#number-row").hidden = !["band", "component"].includes(view);
  $("#number").max = Math.min(cube.shape[2], view === "component" ? COMPONENTS : Infinity) - 1;
  $("#tolerance-row").hidden = tools.tool !== "fill";
  $("#width-row").hidden = tools.tool === "fill";
  $("#width").disabled = !hasWidth(tools.tool);
  $("#cluster-panel").hidden = layer() !== "clusters";
  $("#ramp").hidden = !RAMPS[layer()];
  all("#ramp span").forEach((end, index) => (end.textContent = RAMPS[layer()]?.[index] ?? ""));
  const at = view === "band" && cube.axis?.[$("#number").value];
  const units = { width: " px", opacity: "%", tolerance: "%" };
  units.number = at ? ` (${`${Number(at.toPrecision(5))} ${cube.unit}`.trim()})` : "";
  for (const [id, unit] of Object.entries(units))
    $(`#${id} + output`).value = $(`#${id}`).value + unit;
  showHint();
  redraw();
}

function openCube(index) {
  [cube, pixel, $("#cube").value] = [setup.cubes[index], null, index];
  history.replaceState(null, "", `#${index}`);
  document.title = `${cube.name} · cubefold label`;
  const size = cube.shape.slice(0, 2);
  const tiles = () => new TileLayer(index, size, setup.tile, redraw);
  layers = { scene: tiles(), over: tiles(), labels: tiles() };
  ignored = listClusters(setup.clusters, link, redraw);
  // Naming a second cluster gives a map, which must not take the other clusters away.
  $("#clusters").oninput = () => (chosenLayer = "clusters");
  $("#size").textContent = `${size.join(" × ")} pixels, ${cube.shape[2]} bands`;
  $('#view [value="true"]').disabled = !cube.trueColour;
  if (!cube.trueColour && $("#view").value === "true") $("#view").value = "false";
  link.watch(index);
  tools.cancel();
  viewer.fit(size);
  showControls();
  showSpectra();
}

/** A button that waits for the server, and shows that it does. */
function slowButton(selector, busyText, work) {
  const [button, text] = [$(selector), $(selector).textContent];
  button.onclick = async () => {
    Object.assign(button, { disabled: true, textContent: busyText });
    await link.settled();
    await work().catch((error) => complain(error.message));
    Object.assign(button, { disabled: false, textContent: text });
  };
}

slowButton("#next", "Looking…", async () => {
  const [row, column] = await ask(`${link.cube}/next`, {});
  tools.target = [column + 0.5, row + 0.5];
  viewer.reveal(tools.target);
  $("#hint").textContent = "A label inside the ring would help most. Choose its class, and paint.";
});

slowButton("#export", "Exporting…", async () => {
  const { files, commands } = await ask("export", {});
  $("#files").textContent = files.join("\n");
  $("#commands").textContent = commands.join("\n");
  $("#exported p").textContent = commands.length
    ? "These commands make the same results from the labels:"
    : "A map and a model need labels of two classes.";
  $("#exported").showModal();
});

for (const action of ["undo", "redo", "accept"])
  $(`#${action}`).onclick = () => link.send({ action });
for (const button of all("#tools button")) {
  button.onclick = () => {
    tools.tool = button.dataset.tool;
    tools.cancel();
    showControls();
  };
}
for (const button of all("#layers button")) {
  button.onclick = () => {
    chosenLayer = layer() === button.dataset.layer ? "" : button.dataset.layer;
    refresh();
  };
}
for (const control of all("[type=range], #view")) control.oninput = showControls;
$("#in").onclick = () => viewer.zoom(1.5);
$("#out").onclick = () => viewer.zoom(1 / 1.5);
$("#fit").onclick = () => viewer.fit();
$("#dismiss").onclick = () => complain("");
$("#cube").onchange = () => openCube(Number($("#cube").value));
$("#cube").append(...setup.cubes.map(({ name }, index) => new Option(name, index)));

const nudge = (selector, by) => (up) => {
  $(selector).stepUp(up ? by : -by);
  showControls();
};
const ARROWS = { ArrowLeft: [80, 0], ArrowUp: [0, 80], ArrowRight: [-80, 0], ArrowDown: [0, -80] };
const count = setup.cubes.length;
bindKeys([
  [[..."123456789"], "Choose a class", (n) => classList.choose(classList.classes[n]?.value), "1–9"],
  [["q", "w"], "Previous or next class", (next) => classList.step(next ? 1 : -1)],
  [
    ["[", "]"],
    "Brush size, or tolerance",
    (up) => nudge(tools.tool === "fill" ? "#tolerance" : "#width", 1)(up),
  ],
  [["i", "o"], "Less or more opacity", nudge("#opacity", 10)],
  [[",", "."], "Previous or next band", nudge("#number", 1)],
  [["v"], "Next view of the scene", nextView],
  [["l"], "Show or hide the labels", () => ((showsLabels = !showsLabels), redraw())],
  [["Enter"], "Close the polygon", () => tools.finish()],
  [["Escape"], "Drop the polygon", () => tools.cancel()],
  [[" "], "Hold, and drag to move", () => (tools.spaceIsDown = true), "Space"],
  [Object.keys(ARROWS), "Move", (way) => viewer.pan(...Object.values(ARROWS)[way]), "← ↑ → ↓"],
  [
    ["PageUp", "PageDown"],
    "Previous or next cube",
    (next) => openCube((link.cube + (next ? 1 : count - 1)) % count),
  ],
]);
for (const name of ["keyup", "blur"]) addEventListener(name, () => (tools.spaceIsDown = false));
// Another tab may have turned the server to another cube.
addEventListener("focus", () => ((toldView = ""), tellView()));
addEventListener("resize", showSpectra);

function nextView() {
  const views = all("#view option:enabled");
  views[(views.findIndex((each) => each.selected) + 1) % views.length].selected = true;
  showControls();
}

const asked = Number(location.hash.slice(1));
openCube(asked in setup.cubes ? asked : 0);
$("#width").value = Math.max(3, Math.min(9, Math.max(...viewer.size) / 100));
