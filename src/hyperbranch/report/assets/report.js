// A model's report: it fills the page's sections, and shows whatever the address selects.

import { addressOf, onSelection } from "address";
import { chartFigure } from "chart";
import { data } from "data";
import { labelDetails, nodeDetails } from "details";
import { bringIntoView, button, commaList, html, replace } from "dom";
import { showWeights } from "evidence";
import { mapFigure } from "map";
import { ITEM, addressOfPrediction, addressOfThing, annotationsOf, items, labels, nodes } from "model";
import { scoreFigure } from "scores";
import { searchBox } from "search";
import { tableFigure } from "table";

const find = (selector) => document.querySelector(selector);
const examples = data.examples.map((index) => nodes.byIndex.get(index));

/** Every name in a row of the best predictions leads to that prediction. */
function bestTable() {
  const cells = new Map(data.best.columns);
  const [owners, predicted] = [cells.get("node") ?? cells.get("source"), cells.get(ITEM)];
  const linked = /^(node|source|target|label|class|name|\w+_name)$/;
  const addressAt = (name, row) => linked.test(name) && addressOfPrediction(owners[row], predicted[row]);
  // As in the details: "class 3" for "3", and two labels of one name told apart.
  const names = predicted.map((id) => items.byId.get(id).name);
  return tableFigure(data.best, addressAt, new Map([["class", names], ["name", names]]));
}

function shapeTable(table) {
  const cells = new Map(table.columns);
  return tableFigure(table, (name, row) => /^(node|source|target)$/.test(name) && addressOf({ node: cells.get(name)[row] }));
}

function finder() {
  const entries = [...labels.all, ...nodes.all].map((thing) => ({
    id: thing.id,
    name: thing.plainName,
    shown: thing.name,
    note: thing.plainName === thing.id ? thing.kind : `${thing.kind} ${thing.id}`,
    address: addressOfThing(thing),
  }));
  const box = searchBox(entries, `Search ${labels.all.length ? "nodes and labels" : "nodes"} by id or name`);
  box.querySelector("input").id = "search";
  const suggestions = commaList(examples, (node) => html("a", { href: addressOfThing(node) }, node.name));
  suggestions.className = "small";
  suggestions.prepend("Try ");
  return [box, suggestions];
}

function showNode(node, item) {
  const { content, open, supporters } = nodeDetails(node, item);
  const known = data.task === "labels" ? annotationsOf(node).map(({ label, branch }) => ({ thing: label, branch })) : [];
  map?.highlight({ selected: node, known, predicted: open ? [open.item] : [], related: supporters });
  return content;
}

function showLabel(label) {
  const { content, known, candidates } = labelDetails(label);
  map?.highlight({ selected: label, predicted: candidates, related: known });
  return content;
}

function showMissing(id) {
  map?.highlight({});
  return html("p", {}, `This page holds nothing with the id ${id}.`);
}

function show(selection, moved) {
  const label = labels.byId.get(selection.label);
  const node = "node" in selection ? nodes.byId.get(selection.node) : "label" in selection ? undefined : examples[0];
  const item = node && items.byId.get(selection[ITEM]);
  const missing = selection.node ?? selection.label;
  const panel = replace(find("#details"), node ? showNode(node, item) : label && !("node" in selection) ? showLabel(label) : showMissing(missing));
  showWeights(find("#weights"), node);
  if (moved) bringIntoView(panel, (item && panel.querySelector(".open")) ?? panel);
}

const { curvature, ...charts } = data.charts;
const map = data.map && mapFigure();
if (map) replace(find("#map"), map.element);
else find("#map").remove();
replace(find("#best"), bestTable());
replace(find("#finder"), finder());
replace(find("#quality .parts"), Object.entries(data.measures).map((measure) => scoreFigure(...measure)), Object.values(charts).map(chartFigure));
if (curvature) replace(find("#shape .parts"), chartFigure(curvature), data.shape.map(shapeTable));
else find("#shape").remove();
const jumpTo = (section) => button(section.getAttribute("aria-label"), () => section.scrollIntoView());
replace(find("nav"), [...document.querySelectorAll("section:not(#verdict)")].map(jumpTo));
onSelection(show);
