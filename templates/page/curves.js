"use strict";
// Draws the trials' curves on a canvas. A drag zooms in on the x axis, and the y axis follows.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const canvas = byId("plot"), column = byId("column"), axis = byId("axis"), reset = byId("reset");
const margin = { left: 76, right: 20, top: 12, bottom: 42 };
let zoom = null; // [from, to] on the x axis, or null for all of it
let pointer = null, dragStart = null; // in pixels from the canvas's left edge

const xRange = () => zoom || [0, Math.max(1e-3, ...lines().map((line) => line.xs.at(-1)))];
const plotWidth = () => canvas.clientWidth - margin.left - margin.right;

function lines() {
  return data.trials.filter((trial) => trial.shown && trial.columns[column.value]).map((trial) => {
    const curve = trial.columns[column.value];
    return { trial, xs: curve[axis.value], ys: curve.values };
  });
}

function xAt(pixel) {
  const [from, to] = xRange();
  return from + (to - from) * Math.min(1, Math.max(0, (pixel - margin.left) / plotWidth()));
}

// The index of the first value that is not below x, or of the last value.
function indexOf(xs, x) {
  let low = 0, high = xs.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (xs[middle] < x) low = middle + 1; else high = middle;
  }
  return low;
}

function unitFor(value) {
  if (["tensors", "descriptors", "threads"].includes(column.value)) return [1, ""];
  return value >= 2 ** 33 ? [2 ** 30, " GiB"] : value >= 2 ** 20 ? [2 ** 20, " MiB"] : [2 ** 10, " KiB"];
}

function ticks(from, to) {
  const rough = (to - from) / 7, power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(from / gap);
  return Array.from({ length: Math.floor(to / gap) - first + 1 }, (_, index) => (first + index) * gap);
}

const figure = (value, digits = 3) => value.toLocaleString("en", { maximumFractionDigits: digits });

function yRange(visible, from, to) {
  let low = Infinity, high = 0;
  for (const { xs, ys } of visible.filter((line) => line.xs.at(-1) >= from)) {
    const end = to >= xs.at(-1) ? xs.length - 1 : indexOf(xs, to);
    for (let index = Math.max(0, indexOf(xs, from) - 1); index <= end; index++) {
      low = Math.min(low, ys[index]);
      high = Math.max(high, ys[index]);
    }
  }
  if (!zoom || low > high) return [0, high * 1.08 || 1];
  const room = (high - low) * 0.08 || high * 0.01 || 1;
  return [Math.max(0, low - room), high + room];
}

function draw() {
  const width = canvas.clientWidth, height = canvas.clientHeight, floor = height - margin.bottom;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d"), style = getComputedStyle(canvas);
  pen.scale(devicePixelRatio, devicePixelRatio);
  const soft = style.getPropertyValue("--soft"), rule = style.getPropertyValue("--rule");
  const visible = lines(), [from, to] = xRange(), [low, high] = yRange(visible, from, to);
  const [unit, unitName] = unitFor(high);
  const px = (x) => margin.left + ((x - from) / (to - from)) * plotWidth();
  const py = (y) => floor - ((y - low) / (high - low)) * (floor - margin.top);
  const stroke = (points, colour, thickness = 1, dashes = []) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: thickness, lineJoin: "round" });
    pen.setLineDash(dashes);
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x, y);
    pen.stroke();
  };
  const across = (y) => [[margin.left, py(y)], [width - margin.right, py(y)]];

  Object.assign(pen, { font: "12px system-ui, sans-serif", fillStyle: soft, textAlign: "right", textBaseline: "middle" });
  for (const tick of ticks(low / unit, high / unit)) {
    stroke(across(tick * unit), rule);
    pen.fillText(figure(tick) + unitName, margin.left - 6, py(tick * unit));
  }
  pen.textAlign = "center";
  for (const tick of ticks(from, to)) pen.fillText(figure(tick), px(tick), floor + 13);
  pen.fillText(axis.value, margin.left + plotWidth() / 2, floor + 32);

  pen.beginPath();
  pen.rect(margin.left, 0, plotWidth(), floor + 1);
  pen.clip();
  for (const limit of new Set(column.value === "held" ? visible.map((line) => line.trial.limit) : [])) {
    stroke(across(limit), soft, 1, [6, 4]);
    pen.fillText("limit", margin.left + 18, py(limit) + 9);
  }
  for (const { trial, xs, ys } of [...visible].reverse()) {
    stroke(xs.map((x, index) => [px(x), py(ys[index])]), trial.colour, 1.75, trial.dashed ? [5, 3] : []);
  }
  if (pointer !== null) {
    pen.globalAlpha = dragStart === null ? 0.6 : 0.2;
    pen.fillRect(dragStart ?? pointer, margin.top, pointer - (dragStart ?? pointer - 1), floor - margin.top);
  }

  for (const trial of data.trials) trial.readout.value = "";
  for (const { trial, xs, ys } of pointer === null ? [] : visible) {
    const x = xAt(pointer);
    if (x <= xs.at(-1)) trial.readout.value = figure(ys[indexOf(xs, x)] / unit, 1) + unitName;
  }
  reset.disabled = !zoom;
}

function zoomTo(range) {
  zoom = range;
  draw();
}

for (const { key, title } of data.columns) column.add(new Option(title, key, false, key === data.first));
axis.value = data.by_steps ? "steps" : "seconds";
axis.disabled = !data.trials.some((trial) => Object.values(trial.columns).some((curve) => curve.steps.at(-1)));
for (const trial of data.trials) {
  const label = document.createElement("label"), box = document.createElement("input");
  Object.assign(box, { type: "checkbox", checked: trial.shown });
  box.style.accentColor = trial.colour;
  box.addEventListener("change", () => { trial.shown = box.checked; draw(); });
  trial.readout = document.createElement("output");
  label.append(box, " ", trial.name, trial.dashed ? " (dashed)" : "", trial.readout);
  byId("legend").append(label);
}

canvas.addEventListener("pointerdown", (event) => {
  dragStart = pointer = event.offsetX;
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => { pointer = event.offsetX; draw(); });
canvas.addEventListener("pointerleave", () => { pointer = dragStart = null; draw(); });
canvas.addEventListener("pointerup", (event) => {
  const start = dragStart ?? event.offsetX;
  const [from, to] = [xAt(start), xAt(event.offsetX)].sort((a, b) => a - b);
  dragStart = null;
  zoomTo(Math.abs(event.offsetX - start) > 5 && to - from > 1e-3 ? [from, to] : zoom);
});
canvas.addEventListener("dblclick", () => zoomTo(null));
reset.addEventListener("click", () => zoomTo(null));
axis.addEventListener("change", () => zoomTo(null));
column.addEventListener("change", draw);
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
draw();
