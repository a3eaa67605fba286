// Writing a spec: it is checked and priced as it is typed.

import { element, fill, setLink } from "./dom.js";
import { Editor } from "./editor.js";
import { bytes, count, duration, specText } from "./format.js";
import { offerPlanner } from "./planner.js";
import { Refusal, experimentPath, json, request, sendSpec, sleep } from "./service.js";

const TYPING_PAUSE_MS = 250;
const PROBLEMS_SHOWN = 20;

export async function showCompose(main, { query, signal }) {
  document.title = "New experiment · banditgrid";
  const { items: examples } = await json("v1/examples", { signal });
  const find = fill(main, "compose");
  const [form, chooser, verdict] = [find(".compose"), find("select"), find("#verdict")];
  const editor = new Editor(find(".editor"));
  let checking = new AbortController();

  async function judge(action) {
    checking.abort();
    checking = new AbortController();
    const current = AbortSignal.any([signal, checking.signal]);
    try {
      await action(current);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      await showProblems(error.errors ?? [{ pointer: "", detail: error.message }], editor, verdict, current);
    }
  }

  const check = (pause) =>
    judge(async (signal) => {
      await sleep(pause, signal);
      showEstimate(await sendSpec("v1/estimates", editor.text, { signal }), verdict);
      editor.input.ariaInvalid = false;
    });

  async function load() {
    chooser.value = query.get("example") ?? "";
    editor.text = await startingText(query, signal);
    check(0);
  }

  chooser.append(new Option("(your own)", ""), ...examples.map((name) => new Option(name)));
  chooser.onchange = () => {
    query = new URLSearchParams(chooser.value ? { example: chooser.value } : {});
    setLink(query);
    load();
  };
  editor.input.oninput = () => {
    sessionStorage.setItem("draft", editor.text);
    chooser.value = "";
    setLink(new URLSearchParams());
    check(TYPING_PAUSE_MS);
  };
  offerPlanner(find(".planner"), (text) => {
    editor.text = text;
    editor.input.oninput();
    form.run.focus();
  });
  editor.input.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.run.click();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    form.run.disabled = true;
    await judge(async () => {
      const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
      const { id } = await sendSpec("v1/experiments", editor.text, { headers, signal });
      location.hash = `#/experiments/${id}`;
    }).finally(() => (form.run.disabled = false));
  };

  if (!query.size && !sessionStorage.getItem("draft")) query.set("example", examples[0]);
  await load();
}

async function startingText(query, signal) {
  if (query.has("copy")) return specText((await json(experimentPath(query.get("copy")), { signal })).spec);
  if (!query.has("example")) return sessionStorage.getItem("draft") ?? "";
  return (await request(`v1/examples/${encodeURIComponent(query.get("example"))}`, { signal })).text();
}

function showEstimate(estimate, verdict) {
  const facts = {
    Cells: count(estimate.cells),
    Pulls: count(estimate.pulls),
    Results: bytes(estimate.result_bytes),
    Time: estimate.seconds < 1 ? "under 1 s" : `about ${duration(estimate.seconds)}`,
  };
  const rows = Object.entries(facts).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  verdict.replaceChildren(element("h2", { className: "right" }, "Ready to run"), element("dl", {}, ...rows));
  if (estimate.exact_possible) {
    verdict.append(element("p", {}, element("code", {}, "method: exact"), " solves this spec with no sampling error."));
  }
}

async function showProblems(problems, editor, verdict, signal) {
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
