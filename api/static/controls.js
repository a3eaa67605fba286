// The choices above a plot. Each reads and writes the link's query, which is also the query of the API's /plot.

import { element } from "./dom.js";

const PLOT_OPTIONS = ["metric", "x", "y", "facet", "run", "log"];

export function kindControls(choices, query, chosen, changed) {
  return choices.plots.map((plot) => {
    const checked = plot.kind === (query.get("kind") ?? chosen?.kind);
    const radio = element("input", { type: "radio", name: "kind", value: plot.kind, checked });
    radio.onchange = () => {
      const metric = query.get("metric");
      PLOT_OPTIONS.forEach((option) => query.delete(option));
      setFilter(query, "step", "");
      if (metric in plot.metrics) query.set("metric", metric);
      query.set("kind", plot.kind);
      changed();
    };
    return element("label", {}, radio, plot.title);
  });
}

/** `chosen` is what the service made of the query, if it drew a plot. */
export function optionControls(choices, query, chosen, changed) {
  const plot = choices.plots.find(({ kind }) => kind === (query.get("kind") ?? chosen?.kind));
  const pairs = (names) => names.map((name) => [name, name]);
  const axes = pairs(choices.axes.map(({ name }) => name));
  const dimensions = [...pairs(choices.agents.length > 1 ? ["agent"] : []), ...axes];
  const automatic = (name) => ["", chosen?.[name] && !query.has(name) ? `auto (${chosen[name]})` : "auto"];

  const control = (label, name, values, value, write) =>
    field(label, name, values, value, (value) => {
      if (plot) query.set("kind", plot.kind);
      write(value);
      changed();
    });
  const option = (label, name, values, usual = "") =>
    control(label, name, values, query.get(name) ?? usual, (value) =>
      value ? query.set(name, value) : query.delete(name),
    );
  const filter = (label, name, values, none) =>
    control(label, `${name}==`, values && [["", none], ...pairs(values)], filterValue(query, name), (value) =>
      setFilter(query, name, value),
    );

  const options = {
    metric: () => option("Metric", "metric", Object.entries(plot.metrics), chosen?.metric ?? ""),
    x: () => axes.length > 1 && option("Across", "x", [automatic("x"), ...axes]),
    y: () => option("Up", "y", [automatic("y"), ...axes]),
    facet: () => dimensions.length > 0 && option("Panels", "facet", [automatic("facet"), ...dimensions]),
    run: () => option("Run", "run", null, "0"),
    log: () =>
      option(
        "Scale",
        "log",
        [
          ["false", "linear"],
          ["true", "logarithmic"],
        ],
        String(chosen?.log ?? false),
      ),
  };
  const atOneStep = plot?.options.includes("x") && choices.steps?.length !== 1;
  return [
    ...(plot?.options ?? []).map((name) => options[name]()),
    (atOneStep || filterValue(query, "step")) && filter("Step", "step", choices.steps, "last"),
    choices.agents.length > 1 && option("Agent", "agent", [["", "all"], ...pairs(choices.agents)]),
    ...choices.axes.map(({ name, values }) => filter(name, name, values, "all")),
  ].filter(Boolean);
}

/** A list to choose from or, with no `values`, a number to type. */
function field(label, name, values, value, write) {
  const input = values
    ? element("select", {}, ...values.map(([value, text]) => new Option(text, value)))
    : element("input", { type: "number", step: "any" });
  Object.assign(input, { name, value, onchange: () => write(input.value) });
  return element("label", {}, element("span", {}, label), input);
}

function filterValue(query, name) {
  const filter = query.getAll("filter").find((text) => text.startsWith(`${name}==`));
  return filter?.slice(name.length + 2) ?? "";
}

function setFilter(query, name, value) {
  query.delete("filter", `${name}==${filterValue(query, name)}`);
  if (value) query.append("filter", `${name}==${value}`);
}
