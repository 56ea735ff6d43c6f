// What all figures share: a frame with a button to save, colours, marks, text and legends.
// A picture's looks are SVG attributes and not CSS, so that a saved one needs no style sheet.

import { data } from "data";
import { button, html, replace, small, svg } from "dom";
import { saveSvg } from "save";

export const INK = "#1D2633";
export const MUTED = "#5B6675";
export const RULE = "#E3E7EC";
export const GREY = data.colours.grey;
export const groupColour = (group) => data.colours.palette[group] ?? GREY;

export function figure(title, body, caption, tools = [], savedAs = title) {
  const save = button("Save SVG", () => saveSvg(savedAs, body));
  save.setAttribute("aria-label", `Save SVG: ${title}`);
  return html("figure", {}, html("figcaption", {}, html("span", {}, title), tools, save), body, caption && small(caption));
}

/** Call `draw` whenever the element has a new size. */
export function onResize(element, draw) {
  new ResizeObserver(() => element.clientWidth && requestAnimationFrame(draw)).observe(element);
}

/** An element that holds `draw(width)`, drawn anew for each width that it gets. */
export function responsive(draw) {
  const holder = html("div");
  let width;
  onResize(holder, () => holder.clientWidth !== width && replace(holder, draw((width = holder.clientWidth))));
  return holder;
}

export const text = (x, y, content, attributes = {}) =>
  svg("text", { x: x.toFixed(1), y: (y + 4).toFixed(1), "font-size": 12, fill: MUTED, ...attributes }, content);

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;
export const textWidth = (content) => ruler.measureText(content).width;

export function shortened(content, width) {
  const letters = [...content].slice(0, 120);
  if (textWidth(content) <= width) return content;
  while (letters.length > 1 && textWidth(`${letters.join("")}…`) > width) letters.pop();
  return `${letters.join("")}…`;
}

/** The path of a dot, or of a diamond that looks as large. */
export function markPath(x, y, radius, shape) {
  const r = Number((shape === "diamond" ? 1.3 * radius : radius).toFixed(1));
  const start = `M${(x - r).toFixed(1)} ${y.toFixed(1)}`;
  if (shape === "diamond") return `${start}l${r} ${-r} ${r} ${r} ${-r} ${r}z`;
  return `${start}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;
}

export const linePath = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join(" ")}`;

/** Orange below zero, grey at zero and blue above, in steps, and at full strength from ±limit. */
export function divergingColour(value, limit) {
  const strength = Math.min(4, Math.ceil((4 * Math.abs(value ?? 0)) / limit - 0.1));
  const channels = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const [from, to] = [channels(GREY), channels(groupColour(value < 0 ? 1 : 0))];
  const share = strength ? 0.2 + 0.2 * strength : 0;
  return `rgb(${from.map((channel, at) => Math.round(channel + share * (to[at] - channel)))})`;
}

export const divergingLegend = (name, limit) => [
  { name: `${name} ≤ ${-limit}`, colour: divergingColour(-limit, limit), shape: "line" },
  { name: "0", colour: GREY, shape: "line" },
  { name: `≥ ${limit}`, colour: divergingColour(limit, limit), shape: "line" },
];

/** Entries are {name, colour, shape}, where the shape is a dot, "diamond", "line" or "dotted". */
export function legend(entries, width) {
  let [x, y] = [0, 12];
  const drawn = entries.map(({ name, colour, shape }) => {
    const shown = shortened(name, width - 24);
    if (x && x + 20 + textWidth(shown) > width) [x, y] = [0, y + 20];
    const mark = ["line", "dotted"].includes(shape)
      ? { d: `M${x} ${y}h14`, stroke: colour, "stroke-width": 2.5, "stroke-dasharray": shape === "dotted" && "2 3" }
      : { d: markPath(x + 8, y, 4.5, shape), fill: colour };
    const entry = [svg("path", mark), text(x + 19, y, shown, { fill: INK })];
    x += 32 + textWidth(shown);
    return entry;
  });
  return entries.length ? svg("svg", { class: "legend", width, height: y + 12 }, drawn) : null;
}
