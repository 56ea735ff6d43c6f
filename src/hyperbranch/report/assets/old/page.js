"use strict";
// Users' text enters the page as text nodes, and enters Plotly through `literal`.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const OPTIONS = { displaylogo: false, responsive: true, displayModeBar: false };
const INK = "#1D2633";

function rows(table) {
  const keys = Object.keys(table);
  return (table[keys[0]] ?? []).map((_, at) =>
    Object.fromEntries([["at", at], ...keys.map((key) => [key, table[key][at]])]));
}

function grouped(list, key) {
  const groups = new Map();
  for (const row of list) {
    if (!groups.has(row[key])) groups.set(row[key], []);
    groups.get(row[key]).push(row);
  }
  return (value) => groups.get(value) ?? [];
}

const nodes = new Map(rows(data.tables.nodes).map((row) => [row.node, row]));
const labels = new Map(rows(data.tables.labels).map((row) => [row.label, row]));
const points = rows(data.tables.points);
const pointsOfNode = grouped(points, "node");
const pointsOfLabel = grouped(points, "label");
const knownOf = grouped(rows(data.tables.known), "node");
const predictionsOf = grouped(rows(data.tables.predictions), "node");
const neighboursOf = grouped(rows(data.tables.neighbours), "node");
const candidatesOf = grouped(rows(data.tables.candidates), "label");

const nameOf = (row) => row.name || row.id;
const colour = (group) => data.palette[group] ?? data.grey;
const literal = (text) => text.replace(/[&<>$]/g, (c) => `&#${c.charCodeAt(0)};`);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// The panel of details

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function link(row) {
  const button = element("button", "link", nameOf(row));
  const kind = "node" in row ? "node" : "label";
  button.dataset[kind] = row[kind];
  return button;
}

function paint(target, group) {
  target.dataset.group = group;
  target.style.setProperty("--colour", colour(group));
  return target;
}

const listed = (items) => items.flatMap((item, at) => (at ? [", ", item] : [item]));
const part = (title, items) => (items.length ? [element("h4", "", title), ...items] : []);

function chanceItem(what, probability, support) {
  const item = element("div", "item", what);
  if (probability !== null) {
    const bar = element("span", "bar");
    bar.style.setProperty("--share", `${100 * probability}%`);
    item.prepend(element("span", "number", bar, probability.toFixed(2)));
  }
  if (support) item.append(element("div", "small", support));
  return item;
}

function predictionItem(row) {
  const what = row.class ?? link("target" in row ? nodes.get(row.target) : labels.get(row.label));
  return chanceItem(what, row.probability, row.support);
}

function branchItem(point, number, known) {
  const own = known.filter((row) => row.branch === point.branch).map((row) => link(labels.get(row.label)));
  const text = own.length ? listed(own) : ["near ", link(labels.get(point.near))];
  return paint(element("div", "item", element("b", "", `${number + 1}. `), ...text), point.group);
}

function showDetails(row, facts, ...parts) {
  const known = [nameOf(row) !== row.id && row.id, ...facts].filter(Boolean);
  const head = [element("h3", "", nameOf(row)), element("p", "small", known.join(" · "))];
  byId("details").replaceChildren(...head, ...parts.flat());
}

function showNode(index) {
  const node = nodes.get(index), known = knownOf(index);
  const branches = pointsOfNode(index).filter((point) => point.branch >= 0);
  const knownLinks = known.map((row) => link(labels.get(row.label)));
  const neighbours = neighboursOf(index).map((row) => link(nodes.get(row.neighbour)));
  if (node.degree > neighbours.length && neighbours.length) neighbours.push("…");
  showDetails(
    node,
    [
      counted(node.degree, "neighbour"),
      node.curvature !== null && `curvature ${node.curvature.toFixed(2)}`,
      node.class && `given class ${node.class}`,
      !node.detailed && "not in this page's sample of predictions",
    ],
    part("Branches, with the known labels nearest to each", branches.map((point, at) => branchItem(point, at, known))),
    part("Known labels", branches.length || !known.length ? [] : [element("p", "", ...listed(knownLinks))]),
    part("Predictions", predictionsOf(index).map(predictionItem)),
    part("Neighbours", neighbours.length ? [element("p", "", ...listed(neighbours))] : []),
  );
  const lines = known.map((row) => [
    branches.find((point) => point.branch === row.branch) ?? pointsOfNode(index)[0],
    pointsOfLabel(row.label)[0],
  ]);
  const marks = pointsOfNode(index).map((point, at) => [point, branches.length > 1 ? `${nameOf(node)} ${at + 1}` : nameOf(node)]);
  highlight(marks, lines);
  showWeights(node);
}

function showLabel(index) {
  const label = labels.get(index), above = [];
  for (let at = label; at.parent >= 0 && above.length < 6; at = above.at(-1)) above.push(labels.get(at.parent));
  showDetails(
    label,
    [`a label on ${counted(label.count, "node")}`],
    part("Under", above.length ? [element("p", "", ...listed(above.map(link)))] : []),
    part("Best new nodes", candidatesOf(index).map((row) => chanceItem(link(nodes.get(row.node)), row.probability))),
  );
  const own = pointsOfLabel(index);
  highlight(own.map((point) => [point, nameOf(label)]), candidatesOf(index).map((row) => [pointsOfNode(row.node)[0], own[0]]));
}

// The figures

function plot(id, figure, layout = {}, options = {}) {
  const margin = { l: 8, r: 8, t: 28, b: 8 };
  const fitted = { ...figure.layout, title: undefined, height: undefined, margin, ...layout };
  Plotly.react(id, figure.data, fitted, { ...OPTIONS, ...options });
}

function showWeights(node) {
  if (!data.sources.length) return;
  const edges = neighboursOf(node.node);
  byId("weights").hidden = !edges.length;
  if (!edges.length) return;
  byId("centre").textContent = nameOf(node);
  const most = Math.max(1e-9, ...edges.flatMap((edge) => data.sources.map((source) => edge[source])));
  const theta = edges.map((_, at) => (360 * at) / edges.length);
  for (const source of data.sources) {
    const figure = structuredClone(data.figures[`weights_${source}`]);
    const [spokes, centre] = figure.data;
    const hovertext = edges.map((edge) => `${literal(nameOf(nodes.get(edge.neighbour)))}<br><b>${edge[source].toFixed(3)}</b>`);
    const width = edges.map((edge) => Math.max((data.spoke * edge[source]) / most, 0.5));
    Object.assign(spokes, { r: edges.map(() => 1), theta, hovertext, width });
    spokes.marker.color = edges.map((edge) => edge.kappa ?? 0);
    centre.hovertext = [literal(nameOf(node))];
    Object.assign(figure.layout.polar.angularaxis, { tickvals: theta, ticktext: hovertext });
    plot(`weights_${source}`, figure, { margin: { l: 60, r: 60, t: 44, b: 44 }, dragmode: false });
  }
}

// (a + z)/(1 + āz) on [x, y] pairs: the motion of the disk that takes 0 to a.
function mobius([ax, ay], [zx, zy]) {
  const [dx, dy] = [1 + ax * zx + ay * zy, ax * zy - ay * zx], size = dx * dx + dy * dy;
  return [((ax + zx) * dx + (ay + zy) * dy) / size, ((ay + zy) * dx - (ax + zx) * dy) / size];
}

function path(start, end, curved) {
  if (!curved) return [start, end];
  const inside = (place) => place.map((value) => 0.998 * value);
  const [x, y] = mobius(inside(start).map((value) => -value), inside(end));
  const length = Math.hypot(x, y) || 1e-9;
  return Array.from({ length: 41 }, (_, step) => {
    const share = Math.tanh((step / 40) * Math.atanh(length)) / length;
    return mobius(inside(start), [share * x, share * y]);
  });
}

const map = { view: "disk", marks: [], lines: [] };

function highlight(marks, lines) {
  Object.assign(map, { marks, lines: lines.filter((ends) => ends.every(Boolean)) });
  if (byId("map")) drawMap();
}

function drawMap() {
  const view = data.views[map.view], figure = data.figures[map.view];
  const place = (point) => [view.x[point.at], view.y[point.at]];
  const trace = (places, look) => ({ x: places.map((p) => p[0]), y: places.map((p) => p[1]), hoverinfo: "skip", ...look });
  const routes = map.lines.flatMap(([start, end]) => [...path(place(start), place(end), view.curved), [null, null]]);
  const marked = map.marks.map(([point]) => point);
  const marker = { size: 15, color: marked.map((point) => colour(point.group)), line: { color: INK, width: 2.5 } };
  const overlay = [
    trace(routes, { mode: "lines", line: { color: INK, width: 1.6 } }),
    trace(map.lines.flat().map(place), { mode: "markers", marker: { size: 8, color: INK, symbol: "diamond" } }),
    trace(marked.map(place), { mode: "markers", marker }),
  ];
  const tags = map.marks.map(([point, text], at) => {
    const [x, y] = place(point), angle = Math.atan2(y, x) + 0.7 * (at - (map.marks.length - 1) / 2);
    const look = { bgcolor: "white", bordercolor: INK, borderpad: 3, arrowhead: 0, arrowwidth: 1, standoff: 8 };
    return { x, y, ax: -62 * Math.cos(angle), ay: 62 * Math.sin(angle), text: literal(text), font: { color: INK, size: 13 }, ...look };
  });
  const annotations = [...(figure.layout.annotations ?? []), ...tags];
  const layout = { annotations, showlegend: false, uirevision: map.view, margin: { l: 0, r: 0, t: 0, b: 0 } };
  const buttons = { displayModeBar: "hover", modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]] };
  plot("map", { data: [...figure.data, ...overlay], layout: figure.layout }, layout, buttons);
  byId("caption").textContent = view.caption;
  for (const button of document.querySelectorAll("[data-view]")) {
    button.setAttribute("aria-pressed", button.dataset.view === map.view);
  }
}

// Search

const searchable = [...nodes.values(), ...labels.values()].map((row) => [row, row.id.toLowerCase(), row.name.toLowerCase()]);

function search(typed) {
  const query = typed.trim().toLowerCase(), tiers = [[], [], [], []];
  for (const [row, ...keys] of query ? searchable : []) {
    const tests = [row.id === typed, keys.includes(query), keys.some((key) => key.startsWith(query)), keys.some((key) => key.includes(query))];
    tiers[tests.indexOf(true)]?.push(row);
  }
  const found = tiers.flat().slice(0, 8).map((row) => {
    const button = link(row), kind = "node" in row ? "node" : "label";
    button.append(" ", element("span", "small", nameOf(row) === row.id ? kind : `${kind} ${row.id}`));
    return button;
  });
  byId("results").replaceChildren(...(query && !found.length ? [element("p", "small", "Nothing matches.")] : found));
}

byId("search").addEventListener("input", (event) => search(event.target.value));
byId("search").addEventListener("keydown", (event) => {
  if (event.key === "Enter") byId("results").querySelector("button")?.click();
});

document.addEventListener("click", (event) => {
  const chosen = event.target.closest("button")?.dataset ?? {};
  if (chosen.view) {
    map.view = chosen.view;
    drawMap();
  } else if (chosen.node || chosen.label) {
    if (event.target.closest("#shape")) byId("explore").scrollIntoView();
    search("");
    chosen.node ? showNode(Number(chosen.node)) : showLabel(Number(chosen.label));
  }
});

for (const chart of document.querySelectorAll(".chart:not([id^=weights])")) plot(chart.id, data.figures[chart.id]);
for (const entry of document.querySelectorAll("#legend span")) paint(entry, entry.dataset.group);
showNode(data.first);
byId("map")?.on("plotly_click", (event) => {
  const point = points[event.points[0].customdata];
  if (point) point.node >= 0 ? showNode(point.node) : showLabel(point.label);
});
