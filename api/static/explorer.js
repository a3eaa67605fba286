// An experiment's results: a plot and its controls, a cell's curve, the summary's rows and the downloads.

import { kindControls, optionControls } from "./controls.js";
import { fill, save, setLink } from "./dom.js";
import { Figure } from "./figure.js";
import { experimentPath, json, request } from "./service.js";
import { showSummary } from "./summary.js";

const RESIZE_PAUSE_MS = 200;
const CELL = "cell."; // starts the link's keys for the cell that was clicked

export async function showExplorer(root, experiment, query, signal) {
  const path = experimentPath(experiment.id);
  const choices = await json(`${path}/plots`, { signal });
  const find = fill(root, "explorer");
  const plot = new Figure(find(".plot"), path, signal, pickCell);
  const curve = new Figure(find(".cell"), path, signal);
  const cellQuery = () => [...query].filter(([key]) => key.startsWith(CELL));
  const forgetCell = () => cellQuery().forEach(([key]) => query.delete(key));
  let chosen = null;

  async function pickCell({ agent, filters }) {
    forgetCell();
    query.set(`${CELL}agent`, agent);
    filters.forEach((filter) => query.append(`${CELL}filter`, filter));
    setLink(query);
    await showCurve();
    curve.root.scrollIntoView({ block: "nearest" });
  }

  async function showCurve() {
    const cell = cellQuery().map(([key, value]) => [key.slice(CELL.length), value]);
    curve.root.hidden = chosen?.kind !== "heatmap" || !cell.length;
    if (curve.root.hidden) return;
    const { metrics } = choices.plots.find(({ kind }) => kind === "curves");
    await curve.show([["kind", "curves"], ["metric", chosen.metric in metrics ? chosen.metric : "regret"], ...cell]);
  }

  async function showPlot() {
    chosen = await plot.show([...query].filter(([key]) => !key.startsWith(CELL)));
    const focused = document.activeElement;
    find(".kinds").replaceChildren(...kindControls(choices, query, chosen, changed));
    find(".controls").replaceChildren(...optionControls(choices, query, chosen, changed));
    if (!focused.isConnected)
      root.querySelector(`[name="${CSS.escape(focused.name)}"]:is(:checked, :not([type=radio]))`)?.focus();
    await showCurve();
  }

  function changed() {
    if (query.get("kind") !== "heatmap") forgetCell();
    setLink(query);
    return Promise.all([showPlot(), showSummary(find(".summary"), path, query, choices, signal)]);
  }

  offerDownloads(find(".download"), experiment, choices, signal);
  onNewWidth(find(".plot"), showPlot);
  await Promise.all([showPlot(), showSummary(find(".summary"), path, query, choices, signal)]);
}

function onNewWidth(node, action) {
  let [width, timer] = [node.clientWidth, null];
  new ResizeObserver(() => {
    clearTimeout(timer);
    if (!node.isConnected || node.clientWidth === width) return;
    timer = setTimeout(() => {
      width = node.clientWidth;
      action();
    }, RESIZE_PAUSE_MS);
  }).observe(node);
}

function offerDownloads(form, experiment, choices, signal) {
  form.table.append(...choices.tables.map((name) => new Option(name)));
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [button, table, partial] = [event.submitter, form.table.value, experiment.status !== "succeeded"];
    const query = new URLSearchParams({ format: button.value, partial });
    button.disabled = true;
    try {
      const response = await request(`${experimentPath(experiment.id)}/${table}?${query}`, { signal });
      save(await response.blob(), `${experiment.id}-${table}${partial ? "-partial" : ""}.${button.value}`);
    } finally {
      button.disabled = false;
    }
  };
}
