// A text area over a mirror of its text, which draws the line numbers and marks the faults.

import { element } from "./dom.js";

const LONGEST_WORD = 100;

export class Editor {
  constructor(root) {
    this.input = root.querySelector("textarea");
    this.mirror = root.querySelector(".mirror");
    this.input.addEventListener("input", () => this.mark([]));
  }

  get text() {
    return this.input.value;
  }

  set text(text) {
    this.input.value = text;
    this.mark([]);
  }

  /** The one at the caret. */
  get word() {
    const at = this.input.selectionStart;
    return this.text.slice(Math.max(0, at - LONGEST_WORD), at).match(/\w*$/)[0] + this.text.slice(at).match(/^\w*/)[0];
  }

  /** Underline `places`, whose lines and columns count from 0. */
  mark(places) {
    const byLine = new Map(places.map((place) => [place.line, place]));
    const lines = document.createDocumentFragment();
    this.text.split("\n").forEach((text, line) => {
      const place = byLine.get(line);
      if (!place) return lines.append(element("div", {}, text));
      const [start, end] = span(text, place);
      const marked = element("mark", {}, text.slice(start, end));
      lines.append(element("div", { className: "faulty" }, text.slice(0, start), marked, text.slice(end)));
    });
    this.mirror.replaceChildren(lines);
  }

  select(place) {
    const lines = this.text.split("\n");
    const before = lines.slice(0, place.line).reduce((total, text) => total + text.length + 1, 0);
    const [start, end] = span(lines[place.line] ?? "", place);
    this.input.focus({ preventScroll: true });
    this.input.setSelectionRange(before + start, before + end);
    this.mirror.children[place.line]?.scrollIntoView({ block: "nearest" });
  }
}

// Columns count characters, and JavaScript counts halves of some of them.
function span(text, { start, end }) {
  return [start, end ?? Infinity].map((column) => [...text].slice(0, column).join("").length);
}
