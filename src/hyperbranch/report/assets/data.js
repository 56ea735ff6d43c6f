// The page's data, which is JSON, and gzipped where there is much of it.

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

const holder = document.getElementById("data");
export const data = "packed" in holder.dataset ? await unpack(holder.textContent) : JSON.parse(holder.textContent);

/** A table of columns as a list of rows. */
export function rowsOf(table) {
  const names = Object.keys(table);
  return (table[names[0]] ?? []).map((_, at) => {
    const row = {};
    for (const name of names) row[name] = table[name][at];
    return row;
  });
}

export function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (groups.has(key)) groups.get(key).push(row);
    else groups.set(key, [row]);
  }
  return groups;
}

/** The least and the greatest of any number of values. */
export function extent(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}
