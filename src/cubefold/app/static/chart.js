// The spectrum under the cursor, over each class's mean and spread.

import { freshContext } from "./dom.js";

const [LEFT, BOTTOM, EDGE] = [40, 17, 6];
const short = (value) =>
  value && (Math.abs(value) >= 1e5 || Math.abs(value) < 1e-2)
    ? value.toExponential(0)
    : String(Number(value.toPrecision(3)));

/** Each of `classes` has a colour, a mean and a spread. `spectrum` may be null. */
export function drawChart(canvas, cube, classes, spectrum) {
  const context = freshContext(canvas);
  const [width, height] = [canvas.clientWidth - EDGE, canvas.clientHeight - BOTTOM];
  const axis = cube.axis ?? Array.from({ length: cube.shape[2] }, (_, band) => band);
  const edge = ({ mean, spread }, sign) => mean.map((value, band) => value + sign * spread[band]);
  const values = [...classes.flatMap((each) => [edge(each, -1), edge(each, 1)]), spectrum ?? []];
  const [[first, last], [low, high]] = [extent(axis), extent(values.flat())];
  const x = (band) => LEFT + ((axis[band] - first) / (last - first || 1)) * (width - LEFT);
  const y = (value) => height - ((value - low) / (high - low || 1)) * (height - EDGE);
  const points = (curve) => curve.map((value, band) => [x(band), y(value)]);
  const trace = (line) => {
    context.beginPath();
    for (const point of line) context.lineTo(...point);
  };
  const stroke = (line, strokeStyle, lineWidth) => {
    trace(line);
    Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" }).stroke();
  };
  const write = (text, textAlign, ...place) =>
    Object.assign(context, { textAlign, fillStyle: "#9ba4b2" }).fillText(text, ...place);

  context.font = "10px system-ui, sans-serif";
  stroke(
    [
      [LEFT, EDGE],
      [LEFT, height],
      [width, height],
    ],
    "#4a515e",
    1,
  );
  write(Math.round(100 * first) / 100, "left", LEFT, height + 13);
  write(cube.axis ? cube.unit || "wavelength" : "band", "center", (LEFT + width) / 2, height + 13);
  write(Math.round(100 * last) / 100, "right", width, height + 13);
  if (low > high) return;
  write(short(high), "right", LEFT - 4, EDGE + 6);
  write(short(low), "right", LEFT - 4, height);
  for (const each of classes) {
    trace([...points(edge(each, 1)), ...points(edge(each, -1)).reverse()]);
    Object.assign(context, { fillStyle: `${each.colour}38` }).fill();
  }
  for (const each of classes) stroke(points(each.mean), each.colour, 1.2);
  if (spectrum) stroke(points(spectrum), "#fff", 1.5);
}

function extent(values) {
  const widen = ([low, high], value) => [Math.min(low, value), Math.max(high, value)];
  return values.reduce(widen, [Infinity, -Infinity]);
}
