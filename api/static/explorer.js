// An experiment's results: a plot and its controls, a cell's curve, and a table.

import { Controls } from "./controls.js";
import { fill } from "./dom.js";
import { Figure } from "./figure.js";
import { experimentPath, json } from "./service.js";
import { Settings } from "./settings.js";
import { Table } from "./table.js";
import { Tiles } from "./tiles.js";

const RESIZE_PAUSE_MS = 200;
const CELL = "cell."; // starts the link's keys for the chosen cell of a heat map

/** Resolves to an object whose `refresh` shows the results as they are now. */
export async function showExplorer(root, experiment, link) {
  const { signal } = link;
  const choices = await json(`${experimentPath(experiment.id)}/plots`, { signal });
  const find = fill(root, "explorer");
  const settings = new Settings(choices, experiment);
  const controls = new Controls(find, choices.plots, change, (entry) => edit(() => link.query.delete(...entry)));
  const plot = new Figure(find(".plot"), experiment, signal, () => edit(() => (link.query = new URLSearchParams())));
  const curve = new Figure(find(".cell figure"), experiment, signal, () => pickCell(null));
  const table = new Table(find(".table"), experiment, choices, signal, (name) => {
    link.query.set("table", name);
    link.push("table");
    showTable();
  });
  let [tiles, drawn] = [null, null];

  const plotEntries = () => [...link.query].filter(([key]) => key !== "table" && !key.startsWith(CELL));
  const showControls = () => controls.show(settings.offer(link.query), plotEntries());
  const showTable = () => table.show(settings.offer(link.query));

  function change(key, value) {
    settings.change(link.query, key, value);
    if (key !== "metric" && key !== "step==") writeCell(link.query, null);
    link.push(key === "kind" ? null : key);
    return refresh();
  }

  function edit(action) {
    action();
    link.push();
    return refresh();
  }

  async function refresh() {
    showControls();
    const waitsForMetric = link.query.get("kind") === "comparison" && !link.query.has("metric");
    if (!waitsForMetric) showTable();
    drawn = String(plotEntries());
    const figure = await plot.show(plotEntries());
    settings.drawn = figure?.chosen;
    tiles = figure?.chosen.kind === "heatmap" ? new Tiles(figure, find(".readout"), pickCell) : null;
    showControls();
    await Promise.all([showCurve(), waitsForMetric && showTable()]);
  }

  async function pickCell(cell) {
    writeCell(link.query, cell);
    link.push("cell");
    if (!cell) tiles?.focus();
    await showCurve();
    tiles?.keepClearOf(find(".cell"));
  }

  async function showCurve() {
    const cell = tiles && readCell(link.query);
    tiles?.mark(cell);
    find(".cell").hidden = !cell;
    if (!cell) return;
    find(".cell strong").textContent = tiles.valueText();
    const { metrics } = choices.plots.find(({ kind }) => kind === "curves");
    const metric = [settings.drawn.metric, "regret", "reward"].find((name) => name in metrics);
    await curve.show([
      ["kind", "curves"],
      ["metric", metric],
      ["agent", cell.agent],
      ...link.query.getAll("with").map((id) => ["with", id]),
      ...cell.filters.map((text) => ["filter", text]),
    ]);
  }

  find(".cell [name=close]").onclick = () => pickCell(null);
  root.onkeydown = ({ key }) => {
    if (key === "Escape" && !find(".cell").hidden) pickCell(null);
  };
  find(".extras").ontoggle = async () => {
    settings.others = (await json("v1/experiments?status=succeeded", { signal })).items;
    showControls();
  };
  find(".extras").open = settings.offer(link.query).extra.some(({ key }) => link.query.has(key));
  link.onquery = () => (drawn === String(plotEntries()) ? Promise.all([showCurve(), showTable()]) : refresh());
  onNewWidth(find(".plot"), refresh);
  return { refresh };
}

function readCell(query) {
  return query.has(`${CELL}agent`)
    ? { agent: query.get(`${CELL}agent`), filters: query.getAll(`${CELL}filter`) }
    : null;
}

function writeCell(query, cell) {
  ["agent", "filter"].forEach((key) => query.delete(CELL + key));
  if (cell) query.set(`${CELL}agent`, cell.agent);
  cell?.filters.forEach((filter) => query.append(`${CELL}filter`, filter));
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
