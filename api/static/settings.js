// The settings that an experiment offers, given those already made: only such as lead to a plot.
//
// A setting has a `key` (see query.js), a `label`, either `values` to choose from or the properties of an `input`, and
// perhaps the `usual` value that it has when the query gives none.

import { nameOf } from "./format.js";
import { entryOf, read, write } from "./query.js";

const MOST_METRICS = 6;
const TEXTS = { title: "Title", subtitle: "Caption", x_label: "Label across", y_label: "Label up" };
const FILTER = { placeholder: "regret<10", pattern: ".+(<|>|==|!=).+", title: "A column, a comparison and a value" };

const namesOf = (axes) => axes.map(({ name }) => name);
const orNone = (none, names) => [["", none], ...names.map((name) => [String(name), String(name)])];

/** Whether a setting can show what the query has for it. */
export function holds({ key, values }, query) {
  const given = read(query, key);
  return given !== undefined && (!values || values.some(([value]) => value === given));
}

export class Settings {
  /** What the service made of the query, when it last drew a plot. */
  drawn = null;

  /** Experiments that could share a plot with this one. */
  others = [];

  constructor(choices, experiment) {
    Object.assign(this, { choices, experiment });
  }

  offer(query) {
    return new Offer(this, query);
  }

  /** Make a setting, and drop those that no longer go with it. */
  change(query, key, value) {
    const held = () =>
      this.offer(query)
        .all.filter((one) => holds(one, query))
        .map((one) => one.key);
    const [{ plot, chosen, isMap }, before] = [this.offer(query), held()];
    const pin = (name) => query.has(name) || query.set(name, chosen[name]);
    if (plot) query.set("kind", plot.kind);
    if (key === "+metric" && chosen.metric) pin("metric");
    if (key === "facet" && isMap && chosen.x) ["x", "y"].forEach(pin);
    if (key === "kind") this.#leaveKind(query, value);
    write(query, key, value);
    for (const other of before) if (other !== key && !held().includes(other)) write(query, other, "");
  }

  #leaveKind(query, next) {
    const { options, metrics } = this.choices.plots.find(({ kind }) => kind === next);
    const stays = { with: options.includes("with"), metric: query.getAll("metric").every((name) => name in metrics) };
    for (const name of ["table", ...this.choices.plots.flatMap((plot) => plot.options)]) {
      if (!stays[name]) query.delete(name);
    }
  }
}

class Offer {
  constructor({ choices, experiment, drawn, others }, query) {
    const plot = choices.plots.find(({ kind }) => kind === (query.get("kind") ?? drawn?.kind));
    const chosen = drawn && drawn.kind === plot?.kind ? drawn : {};
    const [agent, x, y, facet] = ["agent", "x", "y", "facet"].map((key) => query.get(key));
    Object.assign(this, { choices, experiment, others, query, plot, chosen, agent, x, y, facet });
    this.isMap = plot?.kind === "heatmap";
    this.metrics = query.has("metric") ? query.getAll("metric") : [chosen.metric].filter(Boolean);
    this.axes = choices.axes.filter(({ min, max, agents }) => min < max && (!agent || agents.includes(agent)));
    this.unfiltered = this.axes.filter(({ name }) => !entryOf(query, `${name}==`));
    this.sides = this.unfiltered.filter(({ name }) => name !== facet); // those that can run across or up
  }

  get all() {
    return [...this.main, ...this.extra];
  }

  get main() {
    const { plot, x, y, facet } = this;
    const canBeHeld = (axis) =>
      ![x, y, facet].includes(axis.name) &&
      (!this.isMap || this.#makeMap(this.sides.filter((other) => other !== axis)));
    const atOneStep =
      this.#takes("x") && this.choices.steps?.length !== 1 && this.metrics.every((name) => this.#overTime(name));
    return [
      this.#takes("metric") && {
        key: "metric",
        label: "Metric",
        values: Object.entries(plot.metrics),
        usual: this.chosen.metric,
      },
      this.#takes("x") && this.sides.length > 1 && this.#automatic("x", "Across", this.#sidesBeside(y)),
      this.#takes("y") && this.#automatic("y", "Up", this.#sidesBeside(x)),
      this.#takes("facet") && this.#automatic("facet", "Panels", this.#facets),
      this.#takes("run") && {
        key: "run",
        label: "Run",
        input: { type: "number", min: 0, max: this.experiment.spec.runs - 1 },
        usual: "0",
      },
      atOneStep && filter("Step", "last", { name: "step", values: this.choices.steps, min: 1, max: "" }),
      this.choices.agents.length > 1 && { key: "agent", label: "Agent", values: orNone("all", this.#agents) },
      ...this.axes.filter(canBeHeld).map((axis) => filter(axis.name, "all", axis)),
    ].filter(Boolean);
  }

  get extra() {
    const { query, chosen, x } = this;
    const across = this.#takes("x") ? this.sides.filter(({ name }) => !x || name === x) : [];
    const ofRegret = this.metrics.includes("regret");
    const metrics = Object.entries(this.plot?.metrics ?? {}).filter(([name]) => !this.metrics.includes(name));
    const others = this.others.filter(({ id }) => id !== this.experiment.id && !query.has("with", id));
    const more = (key, label, values) => values.length > 0 && { key, label, values: [["", "choose"], ...values] };
    return [
      across.every(({ min }) => min > 0) && this.#flag("log", "Logarithmic across"),
      this.#flag("log_y", "Logarithmic up"),
      ofRegret && this.#overTime("regret_p5") && this.#flag("percentiles", "Percentiles as bands"),
      ofRegret &&
        (chosen.lai_robbins || query.has("lai_robbins")) &&
        this.#flag("lai_robbins", "Lai and Robbins's bound"),
      !this.isMap && this.metrics.length < MOST_METRICS && more("+metric", "Add a metric", metrics),
      this.#takes("with") &&
        more(
          "+with",
          "Add an experiment",
          others.map((other) => [other.id, `${nameOf(other)} (${other.id})`]),
        ),
      { key: "+filter", label: "Add a filter", input: FILTER },
      ...Object.entries(TEXTS).map(([key, label]) => ({ key, label, input: { placeholder: "auto" } })),
    ].filter(Boolean);
  }

  get #facets() {
    const taken = this.isMap ? [this.x ?? this.chosen.x, this.y ?? this.chosen.y] : [this.x];
    const byAgent = this.choices.agents.length > 1 && !this.agent ? ["agent"] : [];
    return [...byAgent, ...namesOf(this.unfiltered).filter((name) => !taken.includes(name))];
  }

  get #agents() {
    const { agents } = this.choices;
    const { compare } = this.experiment.spec;
    if (this.plot?.kind === "comparison" && !compare.at) return agents.filter((name) => name !== compare.baseline);
    if (!this.isMap) return agents;
    const sides = this.sides.filter(({ name }) => !(this.x && this.y) || [this.x, this.y].includes(name));
    return agents.filter((name) => this.#makeMap(sides, [name]));
  }

  #takes(option) {
    return this.plot?.options.includes(option);
  }

  #overTime(metric) {
    return this.choices.layouts.curves.columns.includes(metric);
  }

  /** Whether one of `agents` has two of `axes`. */
  #makeMap(axes, agents = this.choices.agents) {
    return agents.some((name) => axes.filter((axis) => axis.agents.includes(name)).length > 1);
  }

  /** The axes that can be one side, while the other is `taken` or still open. */
  #sidesBeside(taken) {
    const partners = this.sides.filter(({ name }) => !taken || name === taken);
    const fits = (axis) => partners.some((partner) => partner !== axis && this.#makeMap([axis, partner]));
    return namesOf(this.isMap ? this.sides.filter(fits) : this.sides);
  }

  #automatic(key, label, names) {
    const auto = this.chosen[key] && !this.query.has(key) ? `auto (${this.chosen[key]})` : "auto";
    return names.length > 0 && { key, label, values: orNone(auto, names) };
  }

  #flag(key, label) {
    return this.#takes(key) && { key, label, input: { type: "checkbox" }, usual: String(this.chosen[key]) };
  }
}

function filter(label, none, { name, values, min, max }) {
  const input = { type: "number", step: "any", min, max, placeholder: none };
  return { key: `${name}==`, label, ...(values ? { values: orNone(none, values) } : { input }) };
}
