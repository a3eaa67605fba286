// What the service says of a spec: its cost, or its problems and where they are.

import { element } from "./dom.js";
import { bytes, count, duration } from "./format.js";
import { sendSpec } from "./service.js";

const PROBLEMS_SHOWN = 20;

export function showEstimate(estimate, verdict) {
  const facts = {
    Cells: count(estimate.cells),
    Pulls: count(estimate.pulls),
    Results: bytes(estimate.result_bytes),
    Time: estimate.seconds < 1 ? "under 1 s" : `about ${duration(estimate.seconds)}`,
  };
  const rows = Object.entries(facts).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  verdict.replaceChildren(element("h2", { className: "right" }, "Ready to run"), element("dl", {}, ...rows));
  if (estimate.log) verdict.append(element("p", {}, estimate.log.note));
  if (estimate.exact_possible) {
    verdict.append(element("p", {}, element("code", {}, "method: exact"), " solves this spec with no sampling error."));
  }
}

export async function showProblems(problems, editor, verdict, signal) {
  const shown = problems.slice(0, PROBLEMS_SHOWN);
  const places = await placesOf(shown, editor.text, signal);
  const items = shown.map(({ pointer, detail }, index) => {
    const place = places[index];
    const where = place
      ? element(
          "button",
          { type: "button", className: "link", onclick: () => editor.select(place) },
          `Line ${place.line + 1}`,
        )
      : "";
    return element("li", {}, where, " ", element("code", {}, pointer), element("p", {}, detail));
  });
  editor.mark(places.filter(Boolean));
  editor.input.ariaInvalid = true;
  verdict.replaceChildren(
    element("h2", { className: "wrong" }, problems.length > 1 ? `${problems.length} problems` : "1 problem"),
    element("ul", { className: "problems" }, ...items),
  );
}

async function placesOf(problems, text, signal) {
  // Text that cannot be parsed has no pointers, so its message gives the line.
  const [, line, column] = problems[0].detail.match(/\bline (\d+)(?:, column (\d+))?/) ?? [];
  if (!problems.some(({ pointer }) => pointer)) return line ? [{ line: line - 1, start: (column ?? 1) - 1 }] : [];
  return sendSpec(`v1/places?${new URLSearchParams(problems.map(({ pointer }) => ["pointer", pointer]))}`, text, {
    signal,
  });
}
