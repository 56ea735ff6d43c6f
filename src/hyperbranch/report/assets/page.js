// The page of report/page.py: tables, charts, networks, and menus that choose among them.

import { addressOf, go, onSelection } from "address";
import { chartFigure } from "chart";
import { data } from "data";
import { html, replace } from "dom";
import { networkFigure } from "network";
import { tableFigure } from "table";

const NODE_COLUMNS = ["node", "source", "target"];

/** Each kind of part gives {element, update(selection, moved)}. `chosen` is what menus led to it. */
function build(parts, chosen) {
  const addressOfNode = (node) => addressOf({ ...chosen, node });
  const networks = new Map(parts.filter((part) => part.kind === "network").map((part) => [part, networkFigure(part, addressOfNode)]));
  const isDrawn = (id) => [...networks.values()].some((network) => network.has(id));
  const kinds = {
    chart: (part) => ({ element: chartFigure(part) }),
    choice: (part) => menu(part, chosen),
    network(part) {
      const { element, select } = networks.get(part);
      return { element, update: (selection, moved) => select(selection.node, moved) };
    },
    table(part) {
      const cells = new Map(part.columns);
      const addressAt = (name, row) => NODE_COLUMNS.includes(name) && isDrawn(cells.get(name)[row]) && addressOfNode(cells.get(name)[row]);
      return { element: tableFigure(part, addressAt) };
    },
  };
  const built = parts.map((part) => kinds[part.kind](part));
  return {
    elements: built.map((part) => part.element),
    update: (selection, moved) => built.forEach((part) => part.update?.(selection, moved)),
  };
}

function menu({ title, options }, chosen) {
  const change = () => go(addressOf({ ...chosen, [title]: select.value }));
  const select = html("select", { change }, options.map(([name]) => html("option", { value: name }, name)));
  const holder = html("div", { class: "parts" });
  let [shownName, shown] = [];

  function update(selection, moved) {
    const [name, parts] = options.find(([name]) => name === selection[title]) ?? options[0] ?? ["", []];
    if (name !== shownName) {
      [shownName, shown] = [name, build(parts, { ...chosen, [title]: name })];
      select.value = name;
      replace(holder, shown.elements);
    }
    shown.update(selection, moved);
  }

  return { element: html("div", { class: "choice wide" }, html("label", {}, title, select), holder), update };
}

const page = build(data.parts, {});
replace(document.getElementById("parts"), page.elements);
onSelection(page.update);
