// The first rows of the summary, for the cells that the controls choose.

import { element } from "./dom.js";
import { measured } from "./format.js";
import { Refusal, json } from "./service.js";

const ROWS_SHOWN = 30;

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
  const cell = (tag, name, ...content) => element(tag, { className: name === "agent" ? "" : "number" }, ...content);
  const valueOf = (row, name) => {
    if (row[name] === null || labels.includes(name)) return [String(row[name] ?? "")];
    if (name === "step" || name === "runs") return [row[name].toLocaleString("en")];
    const error = row[`${name}_se`];
    return [
      measured(row[name], error),
      error ? element("span", { className: "muted" }, ` ± ${measured(error, error)}`) : "",
    ];
  };
  const caption = [
    items.length ? "" : "No rows.",
    complete ? "" : "Only the finished cells.",
    next ? `The first ${ROWS_SHOWN} rows; a download has them all.` : "",
    items.some((row) => row.reward_se || row.regret_se) ? "After ± comes the standard error." : "",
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
