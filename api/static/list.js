// The experiments, newest first.

import { element, fill, showStatus } from "./dom.js";
import { bytes, count, moment, nameOf, percent } from "./format.js";
import { json, newKey, sleep } from "./service.js";
import { offerUpload } from "./upload.js";

const PAGE_ROWS = 50;
const REFRESH_MS = 2000;

export async function showList(main, { query, signal }) {
  document.title = "Experiments · banditgrid";
  const find = fill(main, "list");
  const [form, body, older] = [find("form"), find("tbody"), find(".older")];
  form.status.value = query.get("status") ?? "";
  form.mine.checked = query.has("mine");
  form.onchange = () =>
    (location.hash = `#/experiments?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
  offerUpload(find("[type=file]"), find(".outcome"), async (body) => {
    const { id } = await json("v1/archives", { method: "POST", body, headers: newKey(), signal });
    location.hash = `#/experiments/${id}`;
  });
  query.set("limit", PAGE_ROWS);

  let rows = new Map();
  for (;;) {
    const { items, next } = await json(`v1/experiments?${query}`, { signal });
    // Rows are kept and updated, so that a refresh does not take the keyboard's focus away.
    rows = new Map(items.map((item) => [item.id, update(rows.get(item.id) ?? rowOf(item), item)]));
    if (items.length !== body.rows.length || items.some(({ id }, index) => rows.get(id) !== body.rows[index])) {
      body.replaceChildren(...rows.values());
    }
    find(".empty").hidden = items.length > 0;
    older.hidden = !next;
    older.href = `#/experiments?${new URLSearchParams({ ...Object.fromEntries(query), cursor: next })}`;
    await sleep(REFRESH_MS, signal);
  }
}

function rowOf(experiment) {
  return element(
    "tr",
    {},
    element(
      "td",
      {},
      element("a", { href: `#/experiments/${experiment.id}` }, nameOf(experiment)),
      " ",
      element("code", { className: "muted" }, experiment.id),
    ),
    element("td", {}, element("span", { className: "status" })),
    element("td", { className: "number" }),
    element("td", { className: "number" }, count(experiment.cells)),
    element("td", { className: "number size" }),
    element("td", { className: "muted" }, experiment.owner ?? ""),
    element("td", { className: "muted" }, moment(experiment.created_at)),
  );
}

function update(row, { status, progress, stored_bytes }) {
  showStatus(row.querySelector(".status"), status);
  row.querySelector(".number").textContent = status === "succeeded" ? "100%" : percent(progress);
  row.querySelector(".size").textContent = stored_bytes ? bytes(stored_bytes) : "";
  return row;
}
