// A network drawing, with a search box and the details of the selected node.

import { go } from "address";
import { groupBy, rowsOf } from "data";
import { bringIntoView, cellText, commaList, counted, html, replace, section, small, whole } from "dom";
import { GREY, INK, MUTED, divergingColour, divergingLegend, figure, groupColour, legend, responsive } from "figure";
import { searchBox } from "search";
import { Viewer } from "viewer";

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function pointsOf(network) {
  const nodes = rowsOf(network.nodes);
  const radius = clamp(80 / Math.sqrt(nodes.length), 2.1, 6);
  const meanDegree = nodes.reduce((sum, node) => sum + node.degree, 1) / nodes.length;
  return nodes.map((node, index) => ({
    ...node,
    index,
    name: node.name || node.id,
    radius: radius * clamp((node.degree / meanDegree) ** 0.25, 0.8, 2),
    colour: network.legend.length ? groupColour(node.group) : MUTED,
    opacity: 1,
    importance: node.degree + 1e9 * node.focus,
  }));
}

/** The size of value that gets the strongest colour. A few outliers must not pale the others. */
function colourLimit(values) {
  const sizes = values.filter(Boolean).map(Math.abs).sort((a, b) => a - b);
  return Number((sizes[Math.floor(0.9 * sizes.length)] ?? 1).toPrecision(1));
}

/** Returns {element, has(id), select(id, moved)}. `addressOfNode` turns an id into an address. */
export function networkFigure(network, addressOfNode) {
  const [points, edges] = [pointsOf(network), rowsOf(network.edges)];
  const byId = new Map(points.map((point) => [point.id, point]));
  const bothWays = edges.flatMap((edge) => [edge, { ...edge, source: edge.target, target: edge.source, incoming: true }]);
  const edgesOf = groupBy(bothWays, (edge) => edge.source);
  const limit = colourLimit(network.edges.value);
  const line = ({ source, target, value }, look) => ({
    through: [source, target].map((end) => [points[end].x, points[end].y]),
    colour: network.value ? divergingColour(value, limit) : GREY,
    ...look,
  });

  const viewer = new Viewer(network.title, (point) => go(addressOfNode(point.id)));
  const crowding = Math.sqrt(edges.length);
  const look = { width: clamp(45 / crowding, 0.6, 2), opacity: clamp((network.value && !network.legend.length ? 50 : 25) / crowding, 0.3, 0.9) };
  viewer.show({ points, lines: edges.map((edge) => line(edge, look)), namesFrom: points.length > 600 ? 2 : 1 });

  const details = html("div", { class: "details", tabindex: -1 });
  const describe = (point, own, neighbours) => {
    const neighbour = ({ target, value, incoming }) => [
      network.directed && html("span", { class: "small" }, incoming ? "from\u00a0" : "to\u00a0"),
      html("a", { href: addressOfNode(points[target].id) }, points[target].name),
      typeof value === "number" && html("span", { class: "small" }, `\u00a0${cellText(value)}`),
    ];
    const facts = network.facts.map(([name, cells]) => [name, cellText(cells[point.index])]).filter(([, value]) => value);
    return [
      html("h3", {}, point.name),
      small(point.name !== point.id && `${point.id} · `, counted(point.degree, "edge"), own.length < point.degree && `, ${whole(own.length)} drawn`),
      facts.length && html("table", {}, facts.map(([name, value]) => html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, value)))),
      neighbours.length && section(network.value ? `Neighbours, by ${network.value}` : "Neighbours", commaList(own, neighbour, 40)),
    ];
  };

  function select(id, moved) {
    const point = byId.get(id);
    const own = [...(edgesOf.get(point?.index) ?? [])].sort((a, b) => a.value - b.value);
    const related = [...new Set(own.map((edge) => points[edge.target]))];
    const strong = network.value ? { width: 2.5 } : { width: 1.3, colour: INK };
    viewer.highlight({ selected: point ? [point] : [], related, lines: own.map((edge) => line(edge, strong)) });
    const hint = id === undefined ? "Select a node, here or in a table, to see its neighbours." : `${id} is not in this drawing.`;
    replace(details, point ? describe(point, own, related) : small(hint));
    if (point && moved) bringIntoView(details);
  }

  const entries = [...network.legend, ...(network.value ? divergingLegend(network.value, limit) : [])];
  const body = html("div", {}, viewer.element, responsive((width) => legend(entries, width)));
  const searchable = points.map(({ id, name }) => ({ id, name, note: name !== id && id, address: addressOfNode(id) }));
  const aside = html("aside", {}, searchBox(searchable, "Find a node"), details);
  const element = html("div", { class: "explorer network wide" }, figure(network.title, body, network.caption), aside);
  return { element, select, has: (id) => byId.has(id) };
}
