// The first rows of the summary, for the cells that the controls choose.

import { element } from "./dom.js";
import { measured } from "./format.js";
import { Refusal, json } from "./service.js";

const ROWS_SHOWN = 30;
const ROUNDING = 1e-12;

export async function showSummary(root, path, query, choices, signal) {
  const isChoice = ([key, value]) => key === "agent" || (key === "filter" && !/^step\s*[<>=!]/.test(value));
  const rowsQuery = () => String(new URLSearchParams([...[...query].filter(isChoice), ["limit", ROWS_SHOWN]]));
  const asked = rowsQuery();
  const { items, next, complete } = await json(`${path}/summary?${asked}`, { signal }).catch((error) => {
    if (error instanceof Refusal) return { items: [], complete: true }; // the plot gives the reason
    throw error;
  });
  if (asked !== rowsQuery()) return;

  const labels = ["agent", ...choices.axes.map(({ name }) => name)];
  const names = Object.keys(items[0] ?? {}).filter((name) => items.some((row) => row[name] !== null));
  const isError = (name) => !labels.includes(name) && name.endsWith("_se");
  const columns = names.filter((name) => !isError(name));
  const isCount = (name) => name === "step" || name === "runs";
  const leadsWithDecision = choices.plots.some(({ kind }) => kind === "designs");
  if (leadsWithDecision) columns.sort((a, b) => isCount(a) - isCount(b));
  const cell = (tag, name, ...content) => element(tag, { className: name === "agent" ? "" : "number" }, ...content);
  const errorOf = (row, name) => (row[`${name}_se`] > ROUNDING * Math.abs(row[name]) ? row[`${name}_se`] : 0);
  const isUnknown = (row, name) => row.runs && row[name] !== null && `${name}_se` in row && !errorOf(row, name);
  const valueOf = (row, name) => {
    if (row[name] === null || labels.includes(name)) return [String(row[name] ?? "")];
    if (isCount(name)) return [row[name].toLocaleString("en")];
    const error = errorOf(row, name);
    const spread = error ? measured(error, error) : isUnknown(row, name) && "?";
    return [measured(row[name], error), spread ? element("span", { className: "muted" }, ` ± ${spread}`) : ""];
  };
  const caption = [
    items.length ? "" : "No rows.",
    complete ? "" : "Only the finished cells.",
    next ? `The first ${ROWS_SHOWN} rows; a download has them all.` : "",
    items[0]?.runs ? "After ± comes the standard error." : "",
    items.some((row) => columns.some((name) => isUnknown(row, name)))
      ? "With ? all runs gave one value: either it cannot vary, or the runs are too few to show how much."
      : "",
  ];
  root.replaceChildren(
    element(
      "table",
      {},
      element("caption", { className: "muted" }, caption.join(" ")),
      element("thead", {}, element("tr", {}, ...columns.map((name) => cell("th", name, name)))),
      element(
        "tbody",
        {},
        ...items.map((row) => element("tr", {}, ...columns.map((name) => cell("td", name, ...valueOf(row, name))))),
      ),
    ),
  );
}
