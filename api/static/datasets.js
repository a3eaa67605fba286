// The user's own tables: uploading one, its columns, and a first spec for it.

import { element, fill } from "./dom.js";
import { startDraft } from "./drafts.js";
import { bytes, count, moment } from "./format.js";
import { json, request } from "./service.js";
import { offerUpload } from "./upload.js";

const MOST_STEPS = 1000;
const ROWS_PER_LOGGED_STEP = 20; // a guess: if the log supports fewer steps, the spec's check says how many

export async function showDatasets(main, { id, signal }) {
  document.title = "Datasets · banditgrid";
  const { items } = await json("v1/datasets", { signal });
  const find = fill(main, "datasets");
  find("tbody").append(...items.map(rowOf));
  find(".empty").hidden = items.length > 0;
  offerUpload(find("input"), find(".outcome"), async (file) => {
    const query = new URLSearchParams({ name: file.name });
    location.hash = `#/datasets/${(await json(`v1/datasets?${query}`, { method: "POST", body: file, signal })).id}`;
  });
  if (id) showDataset(find(".dataset"), await json(`v1/datasets/${id}`, { signal }), signal);
}

const nameOf = (dataset) => dataset.name || dataset.id.slice(0, 12);

function rowOf(dataset) {
  const numbers = [count(dataset.rows), count(dataset.columns.length), bytes(dataset.stored_bytes)];
  return element(
    "tr",
    {},
    element("td", {}, element("a", { href: `#/datasets/${dataset.id}` }, nameOf(dataset))),
    ...numbers.map((text) => element("td", { className: "number" }, text)),
    element("td", { className: "muted" }, dataset.owner ?? ""),
    element("td", { className: "muted" }, moment(dataset.created_at)),
  );
}

function showDataset(root, dataset, signal) {
  const find = fill(root, "dataset");
  root.hidden = false;
  find("h2").textContent = nameOf(dataset);
  find("code").textContent = dataset.id;
  find("[name=delete]").onclick = async () => {
    if (!confirm(`Delete “${nameOf(dataset)}”?`)) return;
    await request(`v1/datasets/${dataset.id}`, { method: "DELETE", signal });
    location.hash = "#/datasets";
  };

  const uses = dataset.columns.map((name, place) => {
    const options = ["feature", "label", "arm", "reward", "propensity", "nothing"].map((use) => new Option(use));
    const select = element("select", { ariaLabel: `Use of ${name}` }, ...options);
    if (dataset.types[place] === "other") select.value = "nothing";
    const cells = [name, dataset.types[place], select].map((content) => element("td", {}, content));
    find("tbody").append(element("tr", {}, ...cells));
    return select;
  });
  find("form").onsubmit = (event) => {
    event.preventDefault();
    const usedAs = (use) => dataset.columns.filter((_, place) => uses[place].value === use);
    const counts = ["label", "arm", "reward", "propensity"].map((use) => usedAs(use).length).join("");
    if (!["1000", "0110", "0111"].includes(counts)) {
      find(".wrong").textContent = "Choose one label; or one arm, one reward and at most one propensity.";
      return;
    }
    startDraft(specFor(dataset, usedAs));
  };
}

function specFor(dataset, usedAs) {
  const named = ["label", "arm", "reward", "propensity"].flatMap((use) => usedAs(use).map((name) => [use, name]));
  const data = [["id", dataset.id], ...named, ...(usedAs("nothing").length ? [["features", usedAs("feature")]] : [])];
  const steps = usedAs("arm").length ? Math.ceil(dataset.rows / ROWS_PER_LOGGED_STEP) : MOST_STEPS;
  return `name: ${JSON.stringify(nameOf(dataset))}
runs: 200
steps: ${Math.min(steps, MOST_STEPS)}
bandit:
  data:
${data.map(([key, value]) => `    ${key}: ${JSON.stringify(value)}`).join("\n")}
agents:
  - {policy: linucb}
  - {policy: linear_thompson}
  - {policy: uniform}
`;
}
