// A setting's place in the link's query, which /plot takes too.
//
// A key is a parameter, such as `metric`; the start of a filter, such as `left==`; or, such as `+metric`, one more
// value of a parameter that may repeat.

const isFilter = (key) => key.endsWith("==");

export const adds = (key) => key.startsWith("+");

export function entryOf(query, key) {
  return [...query].find(([name, text]) => (isFilter(key) ? name === "filter" && text.startsWith(key) : name === key));
}

export function read(query, key) {
  return entryOf(query, key)?.[1].slice(isFilter(key) ? key.length : 0);
}

/** With no value, the setting goes. */
export function write(query, key, value) {
  const [name, text] = isFilter(key) ? ["filter", key + value] : [key.slice(adds(key) ? 1 : 0), value];
  const old = entryOf(query, key);
  const entries = [...query];
  const place = old ? entries.findIndex((entry) => String(entry) === String(old)) : entries.length;
  entries.splice(place, 1, ...(value ? [[name, text]] : []));
  for (const name of new Set(query.keys())) query.delete(name);
  for (const entry of entries) query.append(...entry);
}
