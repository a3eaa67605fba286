// A plot on the page. The service makes the chart, and Vega draws it.

import { element, fill, notice, save } from "./dom.js";
import { fileName } from "./format.js";
import { Refusal, experimentPath, json, script, superseding } from "./service.js";

const MIN_WIDTH = 280;
const MAX_WIDTH = 1100;

// Fetched while the page does other things. It sets `window.vegaEmbed`.
const vegaLoaded = script("./vega.js");

export class Figure {
  #view = null;
  #nameParts = [];

  /** `reset` is offered when the service has no such plot. */
  constructor(root, experiment, signal, reset) {
    Object.assign(this, { root, experiment, reset, nextDrawing: superseding(signal), find: fill(root, "figure") });
    for (const button of root.querySelectorAll("button")) button.onclick = () => this.#save(button.value);
    signal.addEventListener("abort", () => this.#view?.finalize());
  }

  /** Resolves to Vega's `view`, its `holder` and what the service has `chosen`; or to null if it refused. */
  async show(query) {
    const signal = this.nextDrawing();
    const area = this.find(".chart");
    this.root.ariaBusy = true;
    const width = Math.min(Math.max(area.clientWidth, MIN_WIDTH), MAX_WIDTH);
    let figure = null;
    try {
      const path = `${experimentPath(this.experiment.id)}/plot?${new URLSearchParams([...query, ["width", width]])}`;
      figure = await this.#draw(await json(path, { signal }), area, signal);
      this.#nameParts = nameParts(figure.chosen, query);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      area.replaceChildren(notice(`Nothing to draw: ${error.message}`, "Clear the choices", this.reset));
    }
    this.find("figcaption").hidden = !figure;
    this.root.ariaBusy = false;
    return figure;
  }

  async #draw(chart, area, signal) {
    await vegaLoaded;
    const isMap = chart.usermeta.kind === "heatmap";
    const holder = element("div", isMap ? { className: "map", tabIndex: 0 } : {});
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
    const hadFocus = area.contains(document.activeElement);
    area.replaceChildren(holder);
    if (hadFocus) holder.focus({ preventScroll: true });
    this.find(".hint").hidden = !isMap;
    return { view, holder, chosen: chart.usermeta };
  }

  async #save(format) {
    const blob =
      format === "svg"
        ? new Blob([await this.#view.toSVG()], { type: "image/svg+xml" })
        : await this.#view.toCanvas(2).then((canvas) => new Promise((resolve) => canvas.toBlob(resolve)));
    save(blob, fileName(this.experiment, this.#nameParts, format));
  }
}

function nameParts({ kind, metric }, query) {
  const selection = query.filter(([key]) => ["agent", "filter", "run"].includes(key));
  return [kind, metric, ...selection.map(([, value]) => value)];
}
