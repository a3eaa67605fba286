// Which settings an experiment offers beside those already made. They live in the link's query, which /plot takes.
//
// A setting has a `key` and a `label`, and either `values` to choose from or the properties of an `input`. The key of a
// filter is its start, such as `left==`.

const FLAGS = {
  log: "Logarithmic across",
  log_y: "Logarithmic up",
  percentiles: "Percentiles",
  lai_robbins: "Lai and Robbins's bound",
};

const isFilter = (key) => key.endsWith("==");
const pairs = (names) => names.map((name) => [String(name), String(name)]);

/** The query's entry that a setting stands for, if it has one. */
export function entryOf(query, key) {
  return [...query].find(([name, text]) => (isFilter(key) ? name === "filter" && text.startsWith(key) : name === key));
}

export function read(query, key) {
  return entryOf(query, key)?.[1].slice(isFilter(key) ? key.length : 0);
}

export function write(query, key, value) {
  const entry = entryOf(query, key);
  if (entry) query.delete(...entry);
  if (value) query.append(...(isFilter(key) ? ["filter", key + value] : [key, value]));
}

/** Whether a setting can show the query's value. */
export function holds({ key, values }, query) {
  return !values || values.some(([value]) => value === read(query, key));
}

export class Settings {
  /** What the service made of the query, when it last drew a plot. */
  chosen = null;

  constructor(choices, experiment) {
    Object.assign(this, { choices, experiment });
  }

  plot(query) {
    return this.choices.plots.find(({ kind }) => kind === (query.get("kind") ?? this.chosen?.kind));
  }

  /** Make a setting, and drop those that no longer go with it. */
  change(query, key, value) {
    const isOffered = (key) => this.offered(query).some((one) => one.key === key && holds(one, query));
    const others = this.offered(query)
      .map((one) => one.key)
      .filter((other) => other !== key && entryOf(query, other) && isOffered(other));
    const before = this.plot(query);
    if (before) query.set("kind", before.kind);
    if (key === "kind") {
      const { options, metrics } = this.choices.plots.find(({ kind }) => kind === value);
      const keepsMetric = options.includes("metric") && query.getAll("metric").every((name) => name in metrics);
      const stale = this.choices.plots
        .flatMap((plot) => plot.options)
        .filter((name) => name !== "metric" || !keepsMetric);
      [...stale, "table"].forEach((name) => query.delete(name));
    }
    if (key === "facet" && this.chosen?.kind === "heatmap")
      ["x", "y"].forEach((side) => query.set(side, this.chosen[side]));
    write(query, key, value);
    for (const other of others) if (!isOffered(other)) write(query, other, "");
  }

  offered(query) {
    const { choices, experiment } = this;
    const plot = this.plot(query);
    const chosen = (plot?.kind === this.chosen?.kind && this.chosen) || {};
    const isMap = plot?.kind === "heatmap";
    const [agent, x, y, facet] = ["agent", "x", "y", "facet"].map((key) => query.get(key));

    const axes = choices.axes.filter((axis) => axis.min < axis.max && (!agent || axis.agents.includes(agent)));
    const free = axes.filter(({ name }) => !entryOf(query, `${name}==`));
    const sides = free.filter(({ name }) => name !== facet);
    const makeMap = (axes, agents = choices.agents) =>
      agents.some((name) => axes.filter((axis) => axis.agents.includes(name)).length > 1);
    const goWith = (other) => (axis) => {
      const partners = sides.filter(({ name }) => name !== axis.name && (!other || name === other));
      return !isMap || partners.some((partner) => makeMap([axis, partner]));
    };
    const names = (axes) => axes.map(({ name }) => name);
    const automatic = (key, label, names) => {
      const auto = chosen[key] && !query.has(key) ? `auto (${chosen[key]})` : "auto";
      return names.length > 0 && { key, label, values: [["", auto], ...pairs(names)] };
    };
    const flag = (key) => ({
      key,
      label: FLAGS[key],
      input: { type: "checkbox" },
      usual: String(chosen[key] ?? false),
    });
    const filter = (name, label, none, { values, min, max }) => ({
      key: `${name}==`,
      label,
      ...(values
        ? { values: [["", none], ...pairs(values)] }
        : { input: { type: "number", step: "any", min, max, placeholder: none } }),
    });

    const drawn = isMap ? [x ?? chosen.x, y ?? chosen.y] : [x];
    const panels = [...(choices.agents.length > 1 && !agent ? ["agent"] : []), ...names(free)];
    const across = plot?.options.includes("x") ? sides.filter(({ name }) => !x || name === x) : [];
    const options = {
      metric: () => ({ key: "metric", label: "Metric", values: Object.entries(plot.metrics), usual: chosen.metric }),
      x: () => sides.length > 1 && automatic("x", "Across", names(sides.filter(goWith(y)))),
      y: () => automatic("y", "Up", names(sides.filter(goWith(x)))),
      facet: () =>
        automatic(
          "facet",
          "Panels",
          panels.filter((name) => !drawn.includes(name)),
        ),
      run: () => ({
        key: "run",
        label: "Run",
        input: { type: "number", min: 0, max: experiment.spec.runs - 1 },
        usual: "0",
      }),
      log: () => across.every(({ min }) => min > 0) && flag("log"),
    };
    const option = (key) => (key in options ? options[key]() : key in FLAGS && flag(key));

    const metric = query.get("metric") ?? chosen.metric;
    const atOneStep =
      plot?.options.includes("x") &&
      choices.steps?.length !== 1 &&
      (!metric || choices.layouts.curves.columns.includes(metric));
    const hasPlot = (name) =>
      isMap
        ? makeMap(
            sides.filter((axis) => !(x && y) || drawn.includes(axis.name)),
            [name],
          )
        : plot?.kind !== "comparison" || name !== experiment.spec.compare.baseline;
    const canFix = ({ name }) =>
      ![x, y, facet].includes(name) && (!isMap || makeMap(sides.filter((axis) => axis.name !== name)));
    return [
      ...(plot?.options ?? []).map(option),
      atOneStep && filter("step", "Step", "last", { values: choices.steps, min: 1, max: "" }),
      choices.agents.length > 1 && {
        key: "agent",
        label: "Agent",
        values: [["", "all"], ...pairs(choices.agents.filter(hasPlot))],
      },
      ...axes.filter(canFix).map((axis) => filter(axis.name, axis.name, "all", axis)),
    ].filter(Boolean);
  }
}
