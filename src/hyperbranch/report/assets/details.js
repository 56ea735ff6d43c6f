// The panel that describes the selected node, prediction or label.

import { data } from "data";
import { commaList, counted, html, number, section, small, whole } from "dom";
import { evidenceFor } from "evidence";
import { groupColour } from "figure";
import { branchesOf } from "map";
import { CANDIDATE_ORDER, addressOfPrediction, addressOfThing, annotationsOf, candidatesOf, childrenOf, classes, labels, neighboursOf, nodesWith, parentsOf, predictionsOf } from "model";

const FIRST_PREDICTIONS = 5;
const MAX_INDENT = 10;

const link = (thing) => html("a", { href: addressOfThing(thing) }, thing.name);
const byName = (a, b) => a.name.localeCompare(b.name, "en", { numeric: true });
const heading = (thing, ...facts) => [
  html("h3", {}, thing.name),
  small([thing.plainName !== thing.id && thing.id, ...facts].filter(Boolean).join(" · ")),
];

/** A link's support starts with these, unless all that it names are further networks. */
const namesSharedNeighbours = (row) => data.task === "links" && !row.support.startsWith("an edge in ");

/** Rows in the order of the number that they show. `opened` is what stands under the open one. */
function predictionList(rows, column, nameOf, open, opened) {
  const item = (row, at) => {
    const bar = column !== "score" && html("span", { class: "bar", style: `--share: ${100 * row.value}%` });
    const head = [html("span", { class: "name" }, nameOf(row)), bar, html("span", { class: "number" }, number(row.value))];
    return html(
      "li",
      { class: row === open ? "prediction open" : "prediction", tabindex: -1, hidden: at >= FIRST_PREDICTIONS && row !== open && "" },
      html("a", { href: addressOfPrediction(row.node.id, row.item.id), "aria-current": row === open && "true" }, head),
      row.support && small(namesSharedNeighbours(row) && "shared neighbours: ", row.support),
      row.recorded && small(`The input already holds this, under the evidence ${row.recorded}.`),
      row === open && opened,
    );
  };
  const list = html("ol", { class: "predictions" }, rows.map(item));
  const hidden = list.querySelectorAll("li[hidden]");
  function showAll() {
    for (const row of hidden) row.hidden = false;
    hidden[0].querySelector("a").focus({ preventScroll: true });
    more.remove();
  }
  const more = html("button", { class: "link", click: showAll }, `Show all ${rows.length}`);
  return [list, hidden.length && more, small(html("b", {}, column), `: ${data.meanings[column] ?? "the model's raw output"}.`)];
}

/** What stands under the open prediction, after its evidence. */
function aboutItem({ item, probability }) {
  if (item.kind === "class") return null;
  const broader = data.orderBy === "exact_probability" && `The chance that it applies, itself or through a label below it, is ${number(probability)}. `;
  const size = item.kind === "label" ? `a label of ${counted(item.size, "node")}` : `a node with ${counted(item.degree, "neighbour")}`;
  return small(broader, "Go to ", link(item), `, ${size}.`);
}

function knownLabels(node) {
  const [known, branches] = [annotationsOf(node), branchesOf(node)];
  if (!branches.length) return known.length && section("Known labels", commaList(known.map((row) => row.label), link));
  const branch = (point, at) => {
    const own = known.filter((row) => row.branch === point.branch).map((row) => row.label);
    const swatch = html("span", { class: "swatch", style: `background: ${groupColour(point.group)}` });
    const list = own.length ? commaList(own, link, 12) : html("p", {}, "no known label; it lies near ", link(labels.byIndex.get(point.near)));
    if (branches.length > 1) list.prepend(html("b", {}, `${at + 1}. `));
    return html("div", { class: "branch" }, swatch, list);
  };
  const about = branches.length > 1 && small("The node has several points on the map, its branches. Each known label stands by the nearest.");
  return section("Known labels", branches.map(branch), about);
}

/** Returns the panel's `content`, the `open` prediction, and the neighbours that support that. */
export function nodeDetails(node, item) {
  const predictions = predictionsOf(node, item);
  const open = item ? predictions.find((row) => row.item === item) : predictions[0];
  const { supporters = [], element } = open && node.detailed ? evidenceFor(open) : {};
  const neighbours = node.detailed ? neighboursOf(node).sort(byName) : [];
  const list = predictions.length && predictionList(predictions, data.orderBy, (row) => row.item.name, open, open && [element, aboutItem(open)]);
  const content = [
    heading(
      node,
      counted(node.degree, "neighbour"),
      node.curvature !== null && `curvature ${node.curvature.toFixed(2)}`,
      node.given && `given as ${classes.byIndex.get(node.class).name}`,
    ),
    !node.detailed && html("p", {}, "The network is too large for this page to hold this node's neighbours and its own list of predictions. The command hyperbranch predict has the list."),
    node.detailed && item && !open && html("p", {}, `${item.name} is not among this node's predictions in this page.`),
    data.task === "labels" && knownLabels(node),
    list && section("Predictions", list),
    neighbours.length && section("Neighbours", commaList(neighbours, link)),
  ];
  return { content, open, supporters };
}

/** The path from a root through the smallest parents, then the label's children. */
function placeInTaxonomy(label) {
  const path = [label];
  while (parentsOf(path[0]).length) path.unshift(parentsOf(path[0]).at(-1));
  const step = (content, depth) => html("li", { style: `--depth: ${Math.min(depth, MAX_INDENT)}` }, content);
  const list = (title, some) => {
    const paragraph = commaList(some, link, 10);
    paragraph.prepend(title);
    return some.length && paragraph;
  };
  return [
    html("ol", { class: "lineage" }, path.map((above, depth) => step(above === label ? html("b", {}, label.name) : link(above), depth))),
    list("Also under: ", parentsOf(label).slice(0, -1)),
    list("Below it: ", childrenOf(label)),
  ];
}

function trust(label) {
  if (label.ap === null) {
    return html("p", {}, "This model holds no test of this label alone, so go by the verdict above, and by each candidate's support.");
  }
  const others = labels.all.filter((other) => other.ap !== null);
  const share = Math.round((100 * others.filter((other) => other.ap < label.ap).length) / others.length);
  return [
    html("p", {}, "Its held-out average precision is ", html("b", {}, number(label.ap)), `, which is higher than for ${share}% of the labels.`),
    small("That is about the share of candidates that were right, going down the list as far as each held-out node. Where too few of this label's nodes were held out, it is the figure for labels of its size."),
  ];
}

/** Returns the panel's `content`, and the label's `known` nodes and `candidates`. */
export function labelDetails(label) {
  const [known, rows] = [nodesWith(label).sort(byName), candidatesOf(label)];
  const isRoot = !parentsOf(label).length && childrenOf(label).length;
  const none = isRoot ? "A root is never suggested." : "This page holds no candidates for this label.";
  const content = [
    heading(label, `a label of ${counted(label.size, "node")}`),
    section("Place in the taxonomy", placeInTaxonomy(label)),
    data.task === "labels" && [
      !isRoot && section("How far to trust it", trust(label)),
      section("Candidates", rows.length ? predictionList(rows, CANDIDATE_ORDER, (row) => row.node.name) : html("p", {}, none)),
    ],
    known.length && section("Known nodes", commaList(known, link), known.length < label.size && small(`This page holds ${whole(known.length)} of them.`)),
  ];
  return { content, known, candidates: rows.map((row) => row.node) };
}
