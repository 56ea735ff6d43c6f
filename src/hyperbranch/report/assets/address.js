// What is selected stands in the address, as in #node=kiwi, so that Back, reload and links work.

const listeners = [];
let shown = location.hash;

export const addressOf = (selection) => `#${new URLSearchParams(selection)}`;
export const selection = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function announce() {
  shown = location.hash;
  for (const listener of listeners) listener(selection(), true);
}

/** Call `listener(selection, moved)` now and at each change. `moved` is false for an empty start. */
export function onSelection(listener) {
  listeners.push(listener);
  listener(selection(), location.hash.length > 1);
}

export function go(address) {
  location.hash = address;
  announce();
}

addEventListener("hashchange", () => location.hash !== shown && announce());

// The browser would ignore a link to the present address, which should still show its details.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
});
