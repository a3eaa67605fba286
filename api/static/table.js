// The first rows of a table, and its downloads. Both follow the plot's choices as far as the table can.

import { element, notice, save } from "./dom.js";
import { fileName, measured } from "./format.js";
import { Refusal, experimentPath, json, request, superseding } from "./service.js";

const ROWS_SHOWN = 30;
const ROUNDING = 1e-12;
const COUNTS = ["step", "runs"];

const columnOf = (filter) => filter.split(/[<>=!]/)[0].trim();

export class Table {
  #selection = [];
  #isComplete = false;

  /** `onChoice` gets the name of the table that the visitor picks. */
  constructor(root, experiment, choices, signal, onChoice) {
    const [form, rows] = [root.querySelector("form"), root.querySelector(".rows")];
    Object.assign(this, { form, rows, experiment, choices, signal, nextReading: superseding(signal) });
    form.table.append(...choices.tables.map((name) => new Option(name)));
    form.table.onchange = () => onChoice(form.table.value);
    form.onsubmit = (event) => {
      event.preventDefault();
      event.submitter.disabled = true;
      this.#download(event.submitter).finally(() => (event.submitter.disabled = false));
    };
  }

  /** With no `table` in the query, the one that the plot is drawn from. */
  async show(offer) {
    const { query, metrics } = offer;
    const kind = offer.plot?.kind;
    const { tables, layouts } = this.choices;
    const filters = query.getAll("filter");
    const byStep = filters.some((filter) => columnOf(filter) === "step") && "curves";
    const name = [query.get("table"), kind !== "curves" && kind, byStep, "summary"].find((one) => tables.includes(one));
    const { columns, keys } = layouts[name];
    const applies = (filter) => (columnOf(filter) === "step" ? keys : columns).includes(columnOf(filter));
    const metric = kind === "comparison" && name === kind && metrics.length === 1 ? [`metric==${metrics[0]}`] : [];
    this.form.table.value = name;
    this.#selection = [
      ...query.getAll("agent").map((agent) => ["agent", agent]),
      ...[...filters.filter(applies), ...metric].map((filter) => ["filter", filter]),
    ];
    try {
      const page = await json(this.#path({ limit: ROWS_SHOWN }), { signal: this.nextReading() });
      const others = query.getAll("with").map((id) => `experiment ${id}`);
      this.#isComplete = page.complete;
      this.#showRows(page, keys, [...filters.filter((filter) => !applies(filter)), ...others]);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.rows.replaceChildren(
        notice(`The table could not be read: ${error.message}`, "Try again", () => this.show(offer)),
      );
    }
  }

  #path(more) {
    const query = new URLSearchParams([...this.#selection, ...Object.entries({ as_plotted: true, ...more })]);
    return `${experimentPath(this.experiment.id)}/${this.form.table.value}?${query}`;
  }

  async #download(button) {
    const partial = !this.#isComplete;
    const parts = [this.form.table.value, ...this.#selection.map(([, value]) => value), partial && "partial"];
    const response = await request(this.#path({ format: button.value, partial }), { signal: this.signal });
    save(await response.blob(), fileName(this.experiment, parts, button.dataset.suffix ?? button.value));
  }

  #showRows({ items, next, complete }, keys, ignored) {
    const labels = [...this.choices.axes.map(({ name }) => name), ...keys];
    const isMeasure = (name) => name !== "agent" && !labels.includes(name) && !/(^|_)se$/.test(name);
    const columns = Object.keys(items[0] ?? {}).filter(
      (name) => isMeasure(name) && items.some((row) => row[name] !== null),
    );
    columns.sort((a, b) => COUNTS.includes(a) - COUNTS.includes(b));
    const caption = [
      this.experiment.log?.note,
      this.#selection.length && `Here and in downloads, only ${this.#selection.map(([, value]) => value).join(", ")}.`,
      ignored.length && `This table cannot follow ${ignored.join(", ")}.`,
      columns.includes("low") && "From low to high is the difference's 95% interval.",
      !items.length && "No rows.",
      !complete && "Only the finished cells.",
      next && `The first ${ROWS_SHOWN} rows; a download has them all.`,
      items.some((row) => columns.some((name) => errorOf(row, name))) && "After ± comes the standard error.",
      items.some((row) => columns.some((name) => isUnknown(row, name))) &&
        "With ? all runs gave one value: either it cannot vary, or the runs are too few to show how much.",
    ];
    const line = (tag, head, cells) =>
      element(
        "tr",
        {},
        element("th", {}, ...head),
        ...cells.map((cell) => element(tag, { className: "number" }, ...cell)),
      );
    const body = items.map((row) =>
      line(
        "td",
        labelOf(row, labels),
        columns.map((name) => valueOf(row, name)),
      ),
    );
    const head = line(
      "th",
      ["agent"],
      columns.map((name) => [name]),
    );
    const table = element(
      "table",
      { hidden: !items.length },
      element("thead", {}, head),
      element("tbody", {}, ...body),
    );
    const scroller = this.rows.querySelector(".scrolls") ?? element("div", { className: "scrolls", tabIndex: 0 });
    const { scrollLeft } = scroller;
    scroller.replaceChildren(table);
    this.rows.replaceChildren(element("p", { className: "muted" }, caption.filter(Boolean).join(" ")), scroller);
    scroller.scrollLeft = scrollLeft;
  }
}

/** All that tells a row apart is in one cell, which stays in view while the others scroll. */
function labelOf(row, labels) {
  const values = labels
    .filter((name) => row[name] !== null)
    .map((name) => (name === "metric" ? row[name] : `${name} = ${row[name]}`));
  return [element("strong", {}, row.agent), ...values.flatMap((text) => [" ", element("span", {}, text)])];
}

function errorOf(row, name) {
  const error = row[name === "difference" ? "se" : `${name}_se`];
  return error > ROUNDING * Math.abs(row[name]) ? error : 0;
}

const isUnknown = (row, name) => row.runs && row[name] !== null && `${name}_se` in row && !errorOf(row, name);

function valueOf(row, name) {
  const value = row[name];
  if (typeof value !== "number") return [value ?? ""];
  if (COUNTS.includes(name)) return [value.toLocaleString("en")];
  if (name === "low" || name === "high") return [measured(value, errorOf(row, "difference"))];
  const error = errorOf(row, name);
  const spread = error ? measured(error, error) : isUnknown(row, name) && "?";
  return [measured(value, error), spread ? element("span", { className: "muted" }, ` ± ${spread}`) : ""];
}
