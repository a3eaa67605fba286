// The controls above a plot. They are kept and updated, since a new one would lose the focus, the open list and the typing.

import { element } from "./dom.js";
import { entryOf, holds, read } from "./settings.js";

export class Controls {
  #fields = new Map();

  /** `onChange` gets a setting's key and value, and `onRemove` an entry of the query. */
  constructor(find, plots, onChange, onRemove) {
    Object.assign(this, { find, onChange, onRemove });
    const kinds = plots.map(({ kind, title }) => {
      const radio = element("input", {
        type: "radio",
        name: "kind",
        value: kind,
        onchange: () => onChange("kind", kind),
      });
      return element("label", {}, radio, title);
    });
    find(".kinds").append(...kinds);
  }

  /** `entries` are those of `query` that shape the plot. Each is shown, by a control or else by a tag that removes it. */
  show(kind, settings, query, entries) {
    for (const radio of this.find(".kinds").elements) radio.checked = radio.value === kind;
    const before = this.#fields;
    this.#fields = new Map(settings.map((one) => [one.key, before.get(one.key) ?? this.#field(one)]));
    for (const [key, field] of before) if (!this.#fields.has(key)) field.remove();
    const row = this.find(".controls");
    settings.forEach((setting, place) => {
      const field = this.#fields.get(setting.key);
      if (row.children[place] !== field) row.insertBefore(field, row.children[place] ?? null);
      update(field.control, setting, (holds(setting, query) && read(query, setting.key)) || setting.usual || "");
    });

    const shown = [
      ...settings.filter((one) => holds(one, query)).map(({ key }) => entryOf(query, key)),
      ["kind", kind],
    ].map(String);
    this.find(".tags").replaceChildren(
      ...entries.filter((entry) => !shown.includes(String(entry))).map((entry) => this.#tag(entry)),
    );
  }

  #field({ key, label, input }) {
    const control = element(input ? "input" : "select", { name: key, ...input });
    control.onchange = () => {
      if (control.reportValidity())
        this.onChange(key, control.type === "checkbox" ? String(control.checked) : control.value);
    };
    return element("label", {}, element("span", {}, label), control);
  }

  #tag([key, value]) {
    const text = key === "filter" ? value : `${key}: ${value}`;
    return element("button", { ariaLabel: `Remove ${text}`, onclick: () => this.onRemove([key, value]) }, `${text} ×`);
  }
}

function update(control, { values }, value) {
  if (values && control.dataset.values !== JSON.stringify(values)) {
    control.dataset.values = JSON.stringify(values);
    control.replaceChildren(...values.map(([value, text]) => new Option(text, value)));
    control.value = value;
  }
  if (control.dataset.value === value && control === document.activeElement) return; // it may be half typed
  control.dataset.value = value;
  Object.assign(control, control.type === "checkbox" ? { checked: value === "true" } : { value });
}
