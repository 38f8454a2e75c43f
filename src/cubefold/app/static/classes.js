// The list of classes, and the list of clusters that can become classes.

import { $, element } from "./dom.js";

export class ClassList {
  classes = [];
  #value = null;
  #shown = "";

  constructor(link, onChoose) {
    Object.assign(this, { link, onChoose });
    $("#add").onclick = () => this.#add();
    $("#rename").onclick = () => this.#rename();
    $("#delete").onclick = () => link.send({ action: "delete", value: this.chosen.value });
    $("#merge").onclick = () => this.#merge();
  }

  get chosen() {
    return this.find(this.#value) ?? this.classes[0];
  }

  find(value) {
    return this.classes.find((each) => each.value === value);
  }

  choose(value) {
    this.#value = value ?? this.#value;
    for (const [index, row] of [...$("#classes").children].entries()) {
      row.ariaCurrent = this.classes[index] === this.chosen;
    }
    this.onChoose();
  }

  step(by) {
    const { classes } = this;
    this.choose(classes.at((classes.indexOf(this.chosen) + by) % classes.length)?.value);
  }

  show(classes) {
    this.classes = classes;
    // Rows are made again only when they differ, which would end any typing in them.
    const shown = JSON.stringify(classes.map(({ value, name, colour }) => [value, name, colour]));
    if (shown !== this.#shown) $("#classes").replaceChildren(...classes.map(this.#row, this));
    this.#shown = shown;
    for (const [index, row] of [...$("#classes").children].entries()) {
      row.querySelector("small").textContent = `${classes[index].pixels.toLocaleString("en")} px`;
    }
    $("#rename").disabled = $("#delete").disabled = !classes.length;
    $("#merge").disabled = classes.length < 2;
    $("#add").classList.toggle("primary", classes.length < 2);
    this.choose();
  }

  #row({ value, name, colour }, index) {
    const change = (what) => this.link.send({ action: "change", value, ...what });
    const swatch = element("input", { type: "color", value: colour, ariaLabel: "Colour" });
    swatch.onchange = () => change({ colour: swatch.value });
    const field = nameField({ value: name, title: name, readOnly: true, ariaLabel: "Name" });
    field.ondblclick = () => this.#rename();
    field.onblur = async () => {
      field.readOnly = true;
      field.setSelectionRange(0, 0);
      if (field.value !== name && !(await change({ name: field.value }))) field.value = name;
    };
    const key = index < 9 ? [element("kbd", {}, `${index + 1}`)] : [];
    const onclick = () => this.choose(value);
    return element("li", { onclick }, swatch, field, element("small"), ...key);
  }

  async #add() {
    if (!(await this.link.send({ action: "add" }))) return;
    this.choose(this.classes.at(-1).value);
    this.#rename();
  }

  #rename() {
    const field = $('#classes [aria-current="true"] [type="text"]');
    field.readOnly = false;
    field.focus();
    field.select();
  }

  #merge() {
    const [dialog, { value, name }] = [$("#merging"), this.chosen];
    const others = this.classes.filter((each) => each.value !== value);
    $("#merging h2").textContent = `Merge “${name}” into`;
    $("#merging select").replaceChildren(...others.map((one) => new Option(one.name, one.value)));
    dialog.onclose = () => {
      const into = Number($("#merging select").value);
      if (dialog.returnValue === "merge") this.link.send({ action: "merge", value, into });
    };
    dialog.returnValue = "";
    dialog.showModal();
  }
}

/** Lists the clusters, and returns the set of those that are ignored, which it keeps current. */
export function listClusters(colours, link, redraw) {
  const ignored = new Set();
  const rows = colours.map((colour, index) => {
    const cluster = index + 1;
    const swatch = element("span", { className: "swatch" });
    swatch.style.background = colour;
    const field = nameField({ placeholder: `Name ${cluster}`, ariaLabel: `Cluster ${cluster}` });
    field.onchange = () =>
      field.value && link.send({ action: "cluster", cluster, name: field.value });
    const ignore = element("button", { title: "Ignore this cluster, or show it again" }, "✕");
    const row = element("li", {}, swatch, field, ignore);
    ignore.onclick = () => {
      field.disabled = row.classList.toggle("ignored");
      ignored[field.disabled ? "add" : "delete"](cluster);
      redraw();
    };
    return row;
  });
  $("#clusters").replaceChildren(...rows);
  return ignored;
}

function nameField(properties) {
  const field = element("input", { type: "text", maxLength: 80, ...properties });
  field.onkeydown = (event) => {
    if (event.key === "Escape") field.value = properties.value ?? "";
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) field.blur();
  };
  return field;
}
