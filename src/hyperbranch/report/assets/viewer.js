// A drawing of many points and lines within [−1, 1]², to zoom, pan and select from.
//
// The scene and the highlight are separate SVG layers, so that a selection redraws only the few
// marks of the second. Marks of one look share a path, which keeps the first layer quick.

import { extent, groupBy } from "data";
import { html, replace, svg } from "dom";
import { INK, MUTED, linePath, markPath, onResize, shortened, text, textWidth } from "figure";
import { listenToGestures } from "gestures";

const MAX_ZOOM = 400;
const FULL_SIZE = 560; // in a smaller drawing the marks shrink, or they would hide the lines
const MARKS_A_PATH = 150;
const MAX_NAMES = 60;
const NEAR = matchMedia("(pointer: coarse)").matches ? 20 : 9;
const WHITE_OUTLINE = { stroke: "white", "stroke-width": 3, "stroke-linejoin": "round", "paint-order": "stroke" };

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

function paths(pieces, look) {
  const count = Math.ceil(pieces.length / MARKS_A_PATH);
  const path = (_, at) => svg("path", { d: pieces.slice(at * MARKS_A_PATH, (at + 1) * MARKS_A_PATH).join("") });
  return svg("g", look, Array.from({ length: count }, path));
}

/**
 * A point is {x, y, radius, colour, opacity, shape, name, importance}, and a line is
 * {through: [[x, y], …], colour, width, opacity}. The most important points in view are named.
 */
export class Viewer {
  #scene = { points: [], lines: [], circles: [] };
  #highlight = { selected: [], related: [], lines: [] };
  #view = { x: 0, y: 0, zoom: 1 };
  #tags = [];
  #stale = false;
  #sceneLayer = svg("svg", { class: "scene" });
  #highlightLayer = svg("svg", { class: "highlight" });
  #tooltip = html("div", { class: "tooltip", hidden: "" });

  constructor(title, onPick) {
    const reset = () => this.#move(0, 0, 1);
    const control = (sign, name, click) => html("button", { "aria-label": name, title: name, click }, sign);
    this.element = html(
      "div",
      { class: "viewer", tabindex: 0, role: "application", "aria-label": `${title}. The keys + − 0 zoom, and the arrows pan` },
      this.#sceneLayer,
      this.#highlightLayer,
      html(
        "div",
        { class: "zoom" },
        control("+", "Zoom in", () => this.#zoom(2)),
        control("−", "Zoom out", () => this.#zoom(0.5)),
        control("↺", "Show all", reset),
      ),
      this.#tooltip,
    );
    listenToGestures(this.element, {
      zoom: (factor, place) => this.#zoom(factor, place),
      pan: (dx, dy) => this.#move(this.#view.x - dx / this.#scale, this.#view.y + dy / this.#scale, this.#view.zoom),
      reset,
      tap: (place) => this.#pointAt(place) && onPick(this.#pointAt(place)),
      hover: (place) => this.#hover(place),
    });
    onResize(this.element, () => this.#draw());
  }

  /** Circles are {radius, name, look}, about the origin. Points are named from `namesFrom` zoom on. */
  show({ points, lines, circles = [], namesFrom = 1 }) {
    this.#scene = { points, lines, circles, namesFrom, ranked: [...points].sort((a, b) => b.importance - a.importance) };
    this.#view = { x: 0, y: 0, zoom: 1 };
    this.#drawSoon();
  }

  /** Ring and tag the selected points, outline the related ones, and bring the selected into view. */
  highlight({ selected = [], related = [], lines = [] }) {
    this.#highlight = { selected, related, lines };
    if (selected.every((point) => this.#inView(this.#place(point), -12))) return this.#stale || this.#drawHighlight();
    const [[left, right], [low, high]] = ["x", "y"].map((axis) => extent(selected.map((point) => point[axis])));
    const zoom = Math.min(this.#view.zoom, 1.6 / Math.max(right - left, high - low));
    this.#move((left + right) / 2, (low + high) / 2, zoom);
  }

  #size = [0, 0];

  get #scale() {
    return (Math.min(...this.#size) / 2 - 14) * this.#view.zoom;
  }

  #place({ x, y }) {
    return [this.#size[0] / 2 + (x - this.#view.x) * this.#scale, this.#size[1] / 2 - (y - this.#view.y) * this.#scale];
  }

  #inView([x, y], margin) {
    return x >= -margin && y >= -margin && x <= this.#size[0] + margin && y <= this.#size[1] + margin;
  }

  #radius(point) {
    const shrinking = Math.min(1, Math.min(...this.#size) / FULL_SIZE) ** 0.6;
    return point.radius * Math.min(2, shrinking * this.#view.zoom ** 0.3);
  }

  #move(x, y, wanted) {
    const zoom = Math.min(Math.max(wanted, 1), MAX_ZOOM);
    const within = (value) => Math.min(Math.max(value, 1 / zoom ** 2 - 1), 1 - 1 / zoom ** 2);
    this.#view = { x: within(x), y: within(y), zoom };
    this.#hover(); // another point now lies under the pointer
    this.#drawSoon();
  }

  /** Zoom so that what lies under `place` stays there. Without one, keep to the selection. */
  #zoom(factor, place) {
    const { x, y, zoom } = this.#view;
    const selected = this.#highlight.selected.map((point) => this.#place(point)).find((at) => this.#inView(at, 0));
    const [dx, dy] = [0, 1].map((axis) => (place ?? selected ?? this.#size.map((size) => size / 2))[axis] - this.#size[axis] / 2);
    const next = Math.min(Math.max(zoom * factor, 1), MAX_ZOOM);
    const shift = (1 - zoom / next) / this.#scale;
    if (next !== zoom) this.#move(x + dx * shift, y - dy * shift, next);
    return next !== zoom;
  }

  /** What is drawn on top is picked first: tags, rings, outlined points, and then the nearest. */
  #pointAt([x, y]) {
    const nearest = (points, limit) => {
      let found;
      for (const point of points) {
        const [px, py] = this.#place(point);
        const distance = Math.hypot(px - x, py - y);
        if (distance <= limit) [found, limit] = [point, distance];
      }
      return found;
    };
    return (
      nearest(this.#highlight.selected, 11) ??
      this.#tags.find((tag) => overlap(tag, { x, y, width: 0, height: 0 }))?.point ??
      nearest(this.#highlight.related, 7) ??
      nearest(this.#scene.points, NEAR)
    );
  }

  #hover(place) {
    const point = place && this.#pointAt(place);
    this.element.classList.toggle("pointing", Boolean(point));
    this.#tooltip.hidden = !point;
    if (!point) return;
    const [x, y] = place;
    const side = x < this.#size[0] / 2 ? `left: ${x + 12}px` : `right: ${this.#size[0] - x + 12}px`;
    replace(this.#tooltip, point.name).style.cssText = `${side}; top: ${Math.max(0, y - 32)}px`;
  }

  #drawSoon() {
    if (!this.#stale) requestAnimationFrame(() => this.#draw());
    this.#stale = true;
  }

  #draw() {
    const [width, height] = (this.#size = [this.element.clientWidth, this.element.clientHeight]);
    this.#stale = false;
    this.element.classList.toggle("zoomed", this.#view.zoom > 1);
    for (const layer of [this.#sceneLayer, this.#highlightLayer]) {
      layer.setAttribute("width", width);
      layer.setAttribute("height", height);
    }
    const [cx, cy] = this.#place({ x: 0, y: 0 });
    const circles = this.#scene.circles.map(({ radius, name, look }) => [
      svg("circle", { cx, cy, r: Math.max(0, radius * this.#scale), fill: "none", ...look }),
      name && text(cx, cy + radius * this.#scale, name, { "text-anchor": "middle", "font-size": 10 }),
    ]);
    const visible = this.#scene.points.filter((point) => this.#inView(this.#place(point), 10));
    const marks = [...groupBy(visible, (point) => `${point.colour} ${point.shape} ${point.opacity}`).values()].map((points) => {
      const { colour, opacity, shape } = points[0];
      const outline = (shape === "diamond" || opacity === 1) && { stroke: "white", "stroke-width": 0.6 };
      const pieces = points.map((point) => markPath(...this.#place(point), this.#radius(point), shape));
      return paths(pieces, { fill: colour, "fill-opacity": opacity, ...outline });
    });
    replace(this.#sceneLayer, circles, this.#lines(this.#scene.lines), marks);
    this.#drawHighlight();
  }

  #lines(lines) {
    return [...groupBy(lines, (line) => `${line.colour} ${line.width} ${line.dashed}`).values()].map((alike) => {
      const { colour, width, opacity, dashed } = alike[0];
      const placed = alike.map(({ through }) => through.map(([x, y]) => this.#place({ x, y })));
      const outside = (places) => [0, 1].some((axis) => places.every((at) => at[axis] < 0) || places.every((at) => at[axis] > this.#size[axis]));
      const look = { fill: "none", stroke: colour, "stroke-width": width, "stroke-opacity": opacity, "stroke-dasharray": dashed && "5 4" };
      return paths(placed.filter((places) => !outside(places)).map(linePath), look);
    });
  }

  /** A box for a point's name that is in view and covers no other, or none if there is no room. */
  #findRoom(point, name, gap, taken) {
    const [[x, y], width, height] = [this.#place(point), textWidth(name) + 10, 18];
    const corners = [[x + gap, y - 9], [x - gap - width, y - 9], [x - width / 2, y - gap - height], [x - width / 2, y + gap]];
    const boxes = corners.map(([x, y]) => ({ x, y, width, height, point }));
    const fits = (box) => this.#inView([box.x, box.y], 0) && this.#inView([box.x + width, box.y + height], 0);
    const box = boxes.find((box) => fits(box) && !taken.some((other) => overlap(box, other)));
    if (box) taken.push(box);
    return box;
  }

  #drawHighlight() {
    const { selected, related, lines } = this.#highlight;
    const mark = (point, radius, look) =>
      svg("path", { d: markPath(...this.#place(point), radius, point.shape), fill: point.colour, stroke: INK, ...look });
    const taken = selected.map((point) => this.#place(point)).map(([x, y]) => ({ x: x - 10, y: y - 10, width: 20, height: 20 }));
    const name = (point, gap, draw) => {
      const shown = shortened(point.tag ?? point.name, 170);
      const box = this.#findRoom(point, shown, gap, taken);
      return box && draw(box, shown);
    };
    this.#tags = [];
    const tags = selected.map((point) => name(point, 13, (box, shown) => {
      this.#tags.push(box);
      const { x, y, width, height } = box;
      return svg("g", { class: "tag" }, svg("rect", { x, y, width, height, rx: 4, fill: INK }), text(x + 5, y + 9, shown, { fill: "white" }));
    }));
    const plainName = (fill) => (point) =>
      name(point, this.#radius(point), ({ x, y }, shown) => text(x + 5, y + 9, shown, { fill, ...WHITE_OUTLINE }));
    const marked = new Set([...selected, ...related].map((point) => point.name));
    const unmarked = (point) => !marked.has(point.name) && this.#inView(this.#place(point), 0);
    const others = this.#view.zoom >= this.#scene.namesFrom ? this.#scene.ranked.filter(unmarked) : [];
    const room = Math.min(MAX_NAMES, (this.#size[0] * this.#size[1]) / 9000);
    replace(
      this.#highlightLayer,
      this.#lines(lines),
      related.map((point) => mark(point, Math.max(4.5, this.#radius(point)), { class: "related", "stroke-width": 1.2 })),
      related.slice(0, room).map(plainName(INK)),
      others.slice(0, room).map(plainName(MUTED)),
      selected.map((point) => mark(point, 8, { class: "selected", "stroke-width": 2.5 })),
      tags,
    );
  }
}
