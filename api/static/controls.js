// The controls above a plot. They are kept and updated: a new one would lose the focus, its open list and the typing.

import { element, setText } from "./dom.js";
import { adds, entryOf, read } from "./query.js";
import { holds } from "./settings.js";

export class Controls {
  /** `onChange` gets a setting's key and value, and `onRemove` an entry of the query. */
  constructor(find, plots, onChange, onRemove) {
    Object.assign(this, { find, onChange, onRemove });
    for (const { kind, title } of plots) {
      const onchange = () => onChange("kind", kind);
      find(".kinds").append(
        element("label", {}, element("input", { type: "radio", name: "kind", value: kind, onchange }), title),
      );
    }
  }

  /** Each of `entries`, which shape the plot, shows in a control or else as a tag that removes it. */
  show({ plot, main, extra, query }, entries) {
    for (const radio of this.find(".kinds").elements) radio.checked = radio.value === plot?.kind;
    this.#showSettings(this.find(".controls"), main, query);
    this.#showSettings(this.find(".extras div"), extra, query);
    const held = [...main, ...extra].filter((one) => holds(one, query)).map(({ key }) => entryOf(query, key));
    const shown = [["kind", plot?.kind], ...held].map(String);
    const tags = entries.filter((entry) => !shown.includes(String(entry)));
    keep(this.find(".tags"), tags, String, (entry) => this.#tag(entry));
  }

  #showSettings(row, settings, query) {
    keep(
      row,
      settings,
      ({ key }) => key,
      (setting) => this.#field(setting),
    );
    settings.forEach((setting, place) => {
      const value = holds(setting, query) ? read(query, setting.key) : (setting.usual ?? "");
      update(row.children[place].control, setting.values, value);
    });
  }

  #field({ key, label, input }) {
    const control = element(input ? "input" : "select", { name: key, ...input });
    control.onchange = () => {
      if (!control.reportValidity()) return;
      const value = control.type === "checkbox" ? String(control.checked) : control.value;
      if (adds(key)) control.value = "";
      this.onChange(key, value);
    };
    return element("label", {}, element("span", {}, label), control);
  }

  #tag([key, value]) {
    const text = key === "filter" ? value : `${key}: ${value}`;
    return element("button", { ariaLabel: `Remove ${text}`, onclick: () => this.onRemove([key, value]) }, `${text} ×`);
  }
}

/** Give `parent` a child for each of `items`. Those that it has for the same key stay where they are. */
function keep(parent, items, keyOf, make) {
  const wanted = new Map(items.map((item) => [keyOf(item), item]));
  for (const child of [...parent.children]) if (!wanted.has(child.dataset.key)) child.remove();
  const present = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  [...wanted].forEach(([key, item], place) => {
    const child = present.get(key) ?? make(item);
    child.dataset.key = key;
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null);
  });
}

function update(control, values, value) {
  if (values) {
    keep(
      control,
      values,
      ([value]) => value,
      ([value]) => new Option("", value),
    );
    for (const [place, [, text]] of values.entries()) setText(control.options[place], text);
  }
  if (control.dataset.value === value && control === document.activeElement) return; // it may be half typed
  control.dataset.value = value;
  Object.assign(control, control.type === "checkbox" ? { checked: value === "true" } : { value });
}
