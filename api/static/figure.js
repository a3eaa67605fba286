// A plot on the page. The service makes the chart, and Vega draws it.

import { element, fill, save } from "./dom.js";
import { measured } from "./format.js";
import { Refusal, json } from "./service.js";

const MIN_WIDTH = 280;
const MAX_WIDTH = 1100;

// Fetched while the page does other things. It sets `window.vegaEmbed`.
const vegaLoaded = import("./vega.js");

export class Figure {
  #drawing = new AbortController();
  #view = null;

  /** `onCell` gets the `agent` and `filters` of a heat map's cell when that is clicked. */
  constructor(root, path, signal, onCell) {
    Object.assign(this, { root, path, signal, onCell, find: fill(root, "figure") });
    for (const button of root.querySelectorAll("button")) button.onclick = () => this.#save(button.value);
    signal.addEventListener("abort", () => this.#view?.finalize());
  }

  /** Resolves to what the service chose for the view, or to null if it refused. */
  async show(query) {
    this.#drawing.abort();
    this.#drawing = new AbortController();
    const signal = AbortSignal.any([this.signal, this.#drawing.signal]);
    const area = this.find(".chart");
    Object.assign(this.root, { hidden: false, ariaBusy: true });
    const width = Math.min(Math.max(area.clientWidth, MIN_WIDTH), MAX_WIDTH);
    let chart = null;
    try {
      chart = await json(`${this.path}/plot?${new URLSearchParams([...query, ["width", width]])}`, { signal });
      await this.#draw(chart, area, signal);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      area.replaceChildren(element("p", { className: "refusal", role: "alert" }, error.message));
    }
    this.find("figcaption").hidden = !chart;
    this.root.ariaBusy = false;
    return chart?.usermeta;
  }

  async #draw(chart, area, signal) {
    await vegaLoaded;
    const { usermeta } = chart;
    const isMap = usermeta.kind === "heatmap";
    const holder = element("div", { className: isMap ? "map" : "" });
    // `ast` has Vega interpret expressions, as the page's policy allows no eval. SVG would be slow for a heat map.
    const options = {
      ast: true,
      actions: false,
      defaultStyle: false,
      tooltip: false,
      renderer: isMap ? "canvas" : "svg",
    };
    const { view } = await window.vegaEmbed(holder, chart, options);
    signal.throwIfAborted();
    this.#view?.finalize();
    this.#view = view;
    area.replaceChildren(holder);
    this.find(".hint").textContent = isMap ? "Click a cell for its learning curve." : "";
    if (isMap) this.#listen(view, usermeta);
  }

  #listen(view, { x, y, panels, metric }) {
    const readout = this.find(".readout");
    const cellOf = (item) => {
      if (item?.datum?.value === undefined || !(item.datum.panel in panels)) return null;
      const { agent, filters } = panels[item.datum.panel];
      return { agent, filters: [`${x}==${item.datum.x}`, `${y}==${item.datum.y}`, ...filters] };
    };
    view.addEventListener("click", (_, item) => cellOf(item) && this.onCell(cellOf(item)));
    view.addEventListener("pointerout", () => (readout.hidden = true));
    view.addEventListener("pointermove", (event, item) => {
      const cell = cellOf(item);
      readout.hidden = !cell;
      if (!cell) return;
      const place = cell.filters.map((filter) => element("div", {}, filter.replace("==", " = ")));
      readout.replaceChildren(element("strong", {}, `${metric} ${measured(item.datum.value)}`), ...place);
      readout.style.left = `${Math.min(event.clientX + 14, innerWidth - readout.offsetWidth - 20)}px`;
      readout.style.top = `${event.clientY + 14}px`;
    });
  }

  async #save(format) {
    const blob =
      format === "svg"
        ? new Blob([await this.#view.toSVG()], { type: "image/svg+xml" })
        : await this.#view.toCanvas(2).then((canvas) => new Promise((resolve) => canvas.toBlob(resolve)));
    save(blob, `plot.${format}`);
  }
}
