// Choosing a heat map's cell, by pointer, finger or key.
//
// The cell is found from where the event is. Vega's own events name the item that the mouse last moved over, which a
// tap never sets and scrolling leaves behind.

import { element } from "./dom.js";
import { measured } from "./format.js";

const REACH = 8; // in pixels, since a tile can be far smaller than a finger
const SMALLEST_MARK = 10;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Tiles {
  #all = null;
  #current = null;

  /** `onPick` gets a cell's `agent` and `filters`. */
  constructor({ view, holder, chosen }, readout, onPick) {
    Object.assign(this, { view, holder, chosen, readout, canvas: holder.querySelector("canvas") });
    this.marker = holder.appendChild(element("div", { className: "marker", hidden: true }));
    Object.assign(holder, { role: "application", ariaLabel: "Heat map. The arrow keys choose a cell." });
    const pick = (tile) => tile && onPick(this.#cellOf(tile));
    holder.onclick = (event) => {
      readout.hidden = true;
      pick(this.#under(event));
    };
    holder.onpointermove = (event) => this.#describe(this.#under(event), event.clientX, event.clientY);
    holder.onpointerleave = holder.onwheel = () => (readout.hidden = true);
    holder.onkeydown = (event) => {
      if (event.altKey || event.metaKey || !(event.key in ARROWS || event.key === "Enter")) return;
      event.preventDefault();
      pick(this.#current ? this.#beside(this.#current, ARROWS[event.key] ?? [0, 0]) : this.#tiles[0]);
    };
  }

  focus() {
    this.holder.focus({ preventScroll: true });
  }

  mark(cell) {
    const { x, y, panels } = this.chosen;
    const valueOf = (axis) => Number(cell.filters.find((text) => text.startsWith(`${axis}==`))?.split("==")[1]);
    const panel =
      cell &&
      panels.findIndex((one) => one.agent === cell.agent && one.filters.every((text) => cell.filters.includes(text)));
    const [atX, atY] = cell ? [valueOf(x), valueOf(y)] : [];
    const tile = cell && this.#tiles.find(({ datum }) => datum.panel === panel && datum.x === atX && datum.y === atY);
    this.#current = tile ?? this.#current;
    this.marker.hidden = !tile;
    if (!tile) return;
    const box = {
      left: tile.x,
      top: tile.y,
      width: Math.max(tile.width, SMALLEST_MARK),
      height: Math.max(tile.height, SMALLEST_MARK),
    };
    for (const [side, pixels] of Object.entries(box)) this.marker.style[side] = `${pixels}px`;
  }

  /** Scroll until the marked cell shows above `panel`, which lies over the bottom of the window. */
  keepClearOf(panel) {
    this.marker.style.scrollMarginBottom = `${panel.offsetHeight + 24}px`;
    this.marker.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** Each with its centre on the canvas. Listed on first use, since a map can have 60,000. */
  get #tiles() {
    const inside = (mark, left, top) =>
      mark.items.flatMap(({ x = 0, y = 0, width, height, datum, items }) => {
        if (mark.marktype === "group") return items.flatMap((inner) => inside(inner, left + x, top + y));
        const metric = this.chosen.metrics[mark.name?.match(/^concat_(\d+)/)?.[1] ?? 0]; // each has its own maps
        const isTile = mark.marktype === "rect" && mark.role === "mark";
        return isTile ? [{ x: left + x + width / 2, y: top + y + height / 2, width, height, datum, metric }] : [];
      });
    const [[left, top], padding] = [this.view.origin(), this.view.padding()];
    return (this.#all ??= inside(this.view.scenegraph().root, left + padding.left, top + padding.top));
  }

  #nearest(distance) {
    let [best, least] = [null, Infinity];
    for (const tile of this.#tiles) {
      const own = distance(tile);
      if (own < least) [best, least] = [tile, own];
    }
    return best;
  }

  #under({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return this.#nearest((tile) => {
      const [across, down] = [Math.abs(clientX - left - tile.x), Math.abs(clientY - top - tile.y)];
      const isNear = across < Math.max(tile.width / 2, REACH) && down < Math.max(tile.height / 2, REACH);
      return isNear ? across + down : Infinity;
    });
  }

  /** The next tile in a direction, across gaps and panels. */
  #beside(from, [right, down]) {
    if (!right && !down) return from;
    return this.#nearest((tile) => {
      const [x, y] = [tile.x - from.x, tile.y - from.y];
      const [ahead, aside] = [x * right + y * down, Math.abs(x * down + y * right)];
      return ahead > 0.1 ? ahead + 3 * aside : Infinity;
    });
  }

  #cellOf({ datum }) {
    const { x, y, panels } = this.chosen;
    const { agent, filters } = panels[datum.panel];
    return { agent, filters: [`${x}==${datum.x}`, `${y}==${datum.y}`, ...filters] };
  }

  #describe(tile, x, y) {
    const { readout } = this;
    readout.hidden = !tile;
    if (!tile) return;
    const place = this.#cellOf(tile).filters.map((filter) => element("div", {}, filter.replace("==", " = ")));
    readout.replaceChildren(element("strong", {}, this.valueText(tile)), ...place);
    readout.style.left = `${Math.min(x + 14, innerWidth - readout.offsetWidth - 20)}px`;
    readout.style.top = `${y + 14}px`;
  }

  valueText(tile = this.#current) {
    return tile ? `${tile.metric} ${measured(tile.datum.value)}` : "";
  }
}
