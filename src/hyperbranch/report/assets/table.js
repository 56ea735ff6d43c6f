// A table to sort, filter and save.

import { button, cellText, counted, html, replace, small, whole } from "dom";
import { saveCsv } from "save";

const FIRST_ROWS = 10;
const MORE_ROWS = 100;
const LONG_TEXT = 36;
const CONDITION = /(\w+)\s*(<=|>=|<|>|=)\s*([^\s<>=]+)/g;
const COMPARE = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
};
const collator = new Intl.Collator("en", { numeric: true });

/** A test of rows: each word must be in some text cell, and each "column < number" or "column = word" must hold. */
function filterOf(query, columns) {
  const tests = [];
  const words = query.replace(CONDITION, (condition, name, sign, bound) => {
    const column = columns.find((column) => (column.numeric || sign === "=") && column.name.toLowerCase() === name.toLowerCase());
    if (!column) return condition;
    tests.push((row) => column.saved[row] !== null && COMPARE[sign](column.saved[row], column.numeric ? Number(bound) : bound));
    return " ";
  });
  const texts = columns.filter((column) => !column.numeric);
  for (const word of words.toLowerCase().split(/\s+/).filter(Boolean)) {
    tests.push((row) => texts.some(({ cells }) => cells[row]?.toLowerCase().includes(word)));
  }
  return (row) => tests.every((test) => test(row));
}

/** Empty cells come last in both directions. */
function comparing({ cells, numeric }, direction) {
  const empty = (row) => cells[row] === null || cells[row] === "";
  const compare = numeric ? (a, b) => a - b : collator.compare;
  return (a, b) => (empty(a) || empty(b) ? empty(a) - empty(b) : direction * compare(cells[a], cells[b]));
}

/** A condition that keeps about half of the rows, to show how one is written. */
function exampleOf({ name, cells }) {
  const sorted = cells.filter((cell) => cell !== null).sort((a, b) => a - b);
  return `${name} >= ${Number(sorted[sorted.length >> 1].toPrecision(2))}`;
}

/**
 * `addressAt(name, row)` gives the address that a cell links to, if any. `shownAs` maps a column's
 * name to the cells to show in place of those that are saved.
 */
export function tableFigure({ title, caption, columns: given, meanings, leading }, addressAt = () => null, shownAs = new Map()) {
  const columns = given.map(([name, cells]) => ({
    name,
    saved: cells,
    cells: shownAs.get(name) ?? cells,
    numeric: cells.some((cell) => typeof cell === "number"),
    long: cells.some((cell) => cell?.length > LONG_TEXT),
  }));
  // A column with no values is saved, but takes up no room on the screen.
  const shown = columns.filter(({ cells }) => !cells.length || cells.some((cell) => cell !== null && cell !== ""));
  const place = ({ name }) => (leading.includes(name) ? leading.indexOf(name) : leading.length);
  shown.sort((a, b) => place(a) - place(b));
  const all = (columns[0]?.cells ?? []).map((_, row) => row);
  const [body, status] = [html("tbody"), html("span", { role: "status" })];
  let [sorted, kept, limit] = [all, all, FIRST_ROWS];

  function cell({ name, cells, numeric, long }, row) {
    const [content, href] = [cellText(cells[row]), addressAt(name, row)];
    const look = numeric ? "number" : long && !href && "long";
    return html("td", { class: look }, href && content ? html("a", { href }, content) : content);
  }

  function update() {
    kept = sorted.filter(filterOf(filter.value, columns));
    replace(body, kept.slice(0, limit).map((row) => html("tr", {}, shown.map((column) => cell(column, row)))));
    const matching = kept.length < all.length ? ` that match, of ${whole(all.length)}` : "";
    replace(status, `${limit < kept.length ? `${whole(limit)} of ` : ""}${counted(kept.length, "row")}${matching}`);
    more.hidden = limit >= kept.length;
  }

  function sortBy(column, header) {
    const before = header.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : column.numeric;
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    sorted = [...all].sort(comparing(column, descending ? -1 : 1));
    update();
  }

  function showMore() {
    limit += Math.max(MORE_ROWS, limit);
    update();
  }

  const headers = shown.map((column, at) => {
    const sort = html("button", { click: () => sortBy(column, headers[at]) }, column.name);
    return html("th", { scope: "col", class: column.numeric && "number" }, sort);
  });
  const example = shown.find((column) => column.numeric);
  const placeholder = example ? `Filter: words, or ${exampleOf(example)}` : "Filter by words";
  const filter = html("input", { type: "search", placeholder, "aria-label": `Filter: ${title}`, input: update });
  const more = html("button", { class: "link", click: showMore }, "Show more");
  const save = button("Save CSV", () =>
    saveCsv(title, [columns.map(({ name }) => name), ...kept.map((row) => columns.map(({ saved }) => saved[row]))]));
  const explained = meanings.filter(([name]) => shown.some((column) => column.name === name));
  update();
  return html(
    "figure",
    { class: shown.length > 4 || shown.some((column) => column.long) ? "sortable wide" : "sortable" },
    html("figcaption", {}, html("span", {}, title), filter, save),
    html("div", { class: "scroller" }, html("table", {}, html("thead", {}, html("tr", {}, headers)), body)),
    html("p", { class: "small status" }, status, more),
    caption && small(caption),
    explained.length && small(explained.map(([name, meaning]) => [html("b", {}, name), `: ${meaning}. `])),
  );
}
