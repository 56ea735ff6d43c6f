// A box that finds things by id or name.

import { go } from "address";
import { html, replace, small, whole } from "dom";

const FIRST_RESULTS = 8;
const MORE_RESULTS = 500;

/** Lower is better: the id as typed, a whole match, a start, the start of a word, any part. */
function matchRank(entry, typed, query) {
  if (entry.id === typed) return 0;
  const places = entry.keys.map((key) => key.indexOf(query));
  if (places.every((place) => place < 0)) return -1;
  if (entry.keys.includes(query)) return 1;
  if (places.includes(0)) return 2;
  return entry.keys.some((key) => key.includes(` ${query}`)) ? 3 : 4;
}

/** Entries are {id, name, note, address}, and any `shown` name. Among equally good matches, shorter names come first. */
export function searchBox(given, placeholder) {
  const entries = given.map((entry) => ({ ...entry, keys: [entry.id.toLowerCase(), entry.name.toLowerCase()] }));
  const results = html("div", { class: "results" });

  function matches() {
    const query = input.value.trim().toLowerCase();
    const ranked = query ? entries.map((entry) => [matchRank(entry, input.value, query), entry]) : [];
    return ranked
      .filter(([rank]) => rank >= 0)
      .sort(([a, first], [b, second]) => a - b || first.name.length - second.name.length)
      .map(([, entry]) => entry);
  }

  function show(limit) {
    const found = matches();
    const result = ({ name, shown = name, note, address }) => html("a", { href: address }, shown, " ", html("span", { class: "small" }, note));
    const showMore = () => show(limit + MORE_RESULTS).querySelectorAll("a")[limit].focus();
    const rest = found.length - limit;
    const more = rest > 0 && html("button", { class: "link", click: showMore }, rest > MORE_RESULTS ? "Show more" : "Show all");
    const count = `${rest > 0 ? `${whole(limit)} of ` : ""}${whole(found.length)} ${found.length === 1 ? "match" : "matches"}`;
    const status = small(html("span", { role: "status" }, found.length ? count : "Nothing matches."), " ", more);
    return replace(results, input.value.trim() && [status, found.slice(0, limit).map(result)]);
  }

  function keydown(event) {
    const links = [...results.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) (links[links.indexOf(event.target) + step] ?? input).focus();
    else if (event.key === "Escape") replace(results);
    else if (event.key === "Enter" && event.target === input && matches().length) {
      replace(results);
      go(matches()[0].address);
    } else return;
    event.preventDefault();
  }

  const input = html("input", { type: "search", autocomplete: "off", placeholder, "aria-label": placeholder, input: () => show(FIRST_RESULTS) });
  const click = (event) => event.target.closest("a") && replace(results);
  return html("div", { class: "search", role: "search", keydown, click }, input, results);
}
