"use strict";
// Draws the parts in parts.py. Text only ever enters the document as text nodes.

const WIDTH = 400, LEFT = 36, RIGHT = WIDTH - 18, NAMES = 138, ROW = 15;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2));
  return node;
}
const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const SVG = new DOMParser().parseFromString("<svg>", "text/html").body.firstChild.namespaceURI;
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(SVG, tag), attributes, children);

const shown = (value) => (value === null ? "–" : String(value));
const color = (index) => `var(--series${index % 3})`;
const scale = (low, high, from, to) => (value) =>
  from + ((to - from) * (value - low)) / (high - low || 1);
const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);

function ticks(low, high, count) {
  const least = (high - low || 1) / count, unit = 10 ** Math.floor(Math.log10(least));
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= least), found = [];
  for (let n = Math.ceil(low / step); n * step <= high + 1e-9; n++) {
    found.push(Number((n * step).toPrecision(10)));
  }
  return found;
}

const timeAxis = ([start, end], x, y) =>
  ticks(start, end, 6).map((time) => label(x(time), y, "middle", `${time} s`));

function rowName(name, y) {
  const short = name.length > 18 ? `…${name.slice(-17)}` : name;
  return label(NAMES - 6, y, "end", [short, svg("title", {}, name)]);
}

function chart(title, height, keys, ...children) {
  const legend = keys.map((key, index) =>
    html("span", {}, html("i", { style: `background: ${color(index)}` }), key));
  return html("figure", {}, html("figcaption", {}, title),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": title }, children),
    html("p", { class: "legend" }, keys.length > 1 ? legend : []));
}

function LineChart({ title, span, lines, least_top, marks }) {
  const all = Object.values(lines).flat(), bottom = 106;
  const low = Math.min(0, ...all), high = 1.05 * Math.max(least_top, ...all) || 1;
  const x = scale(...span, LEFT, RIGHT), y = scale(low, high, bottom, 6);
  const paths = Object.values(lines).map((values, index) => {
    const at = scale(-0.5, values.length - 0.5, LEFT, RIGHT);
    const steps = values.map((value, n) => value === null ? ""
      : `${n && values[n - 1] !== null ? "L" : "M"}${at(n).toFixed(1)} ${y(value).toFixed(1)}h0`);
    return svg("path", { d: steps.join(""), style: `stroke: ${color(index)}` });
  });
  const figure = chart(title, bottom + 18, Object.keys(lines),
    marks.map(([start, end]) => svg("rect", {
      class: "mark", x: x(start) - 1, width: x(end) - x(start) + 2, y: 0, height: bottom })),
    ticks(low, high, 4).map((value) => svg("g", {},
      svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
      label(LEFT - 5, y(value) + 4, "end", String(value)))),
    timeAxis(span, x, bottom + 14), paths);
  const plot = figure.querySelector("svg"), reading = label(RIGHT, 11, "end", "");
  plot.append(reading);
  plot.onpointermove = (event) => {
    const along = scale(LEFT, RIGHT, 0, 1)((event.offsetX * WIDTH) / plot.clientWidth);
    const values = Object.values(lines).map((line) => line[Math.floor(along * line.length)]);
    const time = scale(0, 1, ...span)(along).toFixed(1);
    reading.textContent = values[0] === undefined ? "" : `${time} s: ${values.map(shown).join(", ")}`;
  };
  plot.onpointerleave = () => (reading.textContent = "");
  return figure;
}

function BarChart({ title, names, bars, least_top }) {
  const sets = Object.values(bars), pitch = sets.length > 1 ? 12 * sets.length + 4 : ROW;
  const x = scale(0, Math.max(least_top, ...sets.flat()), 0, RIGHT - NAMES - 36);
  const rows = names.map((name, row) => svg("g", { transform: `translate(0 ${row * pitch})` },
    rowName(name, pitch / 2 + 3),
    sets.map((values, index) => [
      svg("rect", { x: NAMES, y: 2 + 12 * index, width: x(Math.max(values[row], 0)), height: 10,
        rx: 2, style: `fill: ${color(index)}` }),
      label(NAMES + x(Math.max(values[row], 0)) + 4, 11 + 12 * index, "start", shown(values[row])),
    ])));
  return chart(title, names.length * pitch + 2, Object.keys(bars), rows);
}

function HeatMap({ title, span, names, rows, top }) {
  const drawn = rows.map((values, row) => {
    const width = (RIGHT - NAMES) / values.length;
    return svg("g", {}, rowName(names[row], row * ROW + 11), values.map((value, n) =>
      svg("rect", { x: NAMES + n * width, y: row * ROW, width, height: ROW - 1,
        class: value === null ? "hole" : "heat", "fill-opacity": Math.min((value ?? top) / top, 1) },
      svg("title", {}, shown(value)))));
  });
  const bottom = rows.length * ROW;
  return chart(title, bottom + 18, [], drawn, timeAxis(span, scale(...span, NAMES, RIGHT), bottom + 13));
}

function Table({ title, columns, rows, levels, folded }) {
  const table = html("table", {}, html("tr", {}, columns.map((name) => html("th", {}, name))),
    rows.map((row, n) => html("tr", { class: levels[n] ?? "plain" },
      row.map((cell) => html("td", {}, shown(cell))))));
  return folded ? html("details", { class: "whole" }, html("summary", {}, title), table)
    : html("figure", { class: "whole" }, html("figcaption", {}, title), table);
}

const Heading = ({ title }) => html("h2", {}, title);
const Remark = ({ heading, text, level, advice }) => html("p", { class: `remark ${level}` },
  html("b", {}, heading), " ", text, html("span", { class: "advice" }, advice));
const PARTS = { LineChart, BarChart, HeatMap, Table, Heading, Remark };
const draw = (part) => PARTS[part.type](part);
