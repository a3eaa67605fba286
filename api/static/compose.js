// Writing a spec: it is checked and priced as it is typed.

import { element, fill } from "./dom.js";
import { allDrafts, latestDraft, readDraft, saveDraft } from "./drafts.js";
import { Editor } from "./editor.js";
import { nameOf } from "./format.js";
import { offerHelp } from "./help.js";
import { offerPlanner } from "./planner.js";
import {
  Refusal,
  experimentPath,
  json,
  newKey,
  request,
  sendSpec,
  sleep,
  submittedText,
  superseding,
} from "./service.js";
import { showEstimate, showProblems } from "./verdict.js";

const TYPING_PAUSE_MS = 250;

export async function showCompose(main, link) {
  const { signal } = link;
  document.title = "New experiment · banditgrid";
  const { items: examples } = await json("v1/examples", { signal });
  const find = fill(main, "compose");
  const [form, chooser, verdict] = [find(".compose"), find("select"), find("#verdict")];
  const editor = new Editor(find(".editor"));
  const [nextCheck, nextLoad] = [superseding(signal), superseding(signal)];

  async function judge(action) {
    const current = nextCheck();
    try {
      return await action(current);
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
    if (!["example", "copy"].some((key) => link.query.has(key)) && readDraft(link.query.get("draft")) === null) {
      link.query = new URLSearchParams(latestDraft() ? { draft: latestDraft() } : { example: examples[0] });
      link.replace();
    }
    listStarts(chooser, examples, link.query);
    editor.input.readOnly = true; // or a key pressed meanwhile would make a draft of the text before
    const { text, note = "" } = await start(link.query, nextLoad()).catch((error) => {
      if (error instanceof Refusal) return { text: "", note: `Nothing to start from: ${error.message}.` };
      throw error;
    });
    editor.input.readOnly = false;
    editor.text = text;
    find(".origin").textContent = note;
    check(0);
  }

  function open(query) {
    link.query = new URLSearchParams(query);
    link.push();
    return load();
  }

  link.onquery = load;
  chooser.onchange = () => open(chooser.value);
  editor.input.oninput = () => {
    check(TYPING_PAUSE_MS);
    const isNew = !link.query.has("draft");
    link.query = new URLSearchParams({ draft: saveDraft(editor.text, link.query.get("draft") ?? undefined) });
    if (isNew) link.replace();
    listStarts(chooser, examples, link.query);
  };
  offerPlanner(find(".planner"), (text) => open({ draft: saveDraft(text) }).then(() => form.run.focus()));
  offerHelp(find(".help"), find(".meaning"), editor, signal);
  editor.input.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) form.run.click();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    form.run.disabled = true;
    const headers = newKey();
    const experiment = await judge(() => sendSpec("v1/experiments", editor.text, { headers, signal })).catch(
      (error) => {
        form.run.disabled = false;
        throw error;
      },
    );
    form.run.disabled = Boolean(experiment); // the view lasts a moment longer, and must not submit again
    if (experiment) location.hash = `#/experiments/${experiment.id}`;
  };
  await load();
}

/** The `text` that a link's query stands for, and perhaps a `note` on it. */
async function start(query, signal) {
  if (query.has("draft")) return { text: readDraft(query.get("draft")) };
  if (query.has("example")) {
    return {
      text: await (await request(`v1/examples/${encodeURIComponent(query.get("example"))}`, { signal })).text(),
    };
  }
  const id = query.get("copy");
  const [original, text] = await Promise.all([json(experimentPath(id), { signal }), submittedText(id, signal)]);
  const { seed, method } = original.spec;
  const drewSeed = method !== "exact" && !new RegExp(`seed["']?\\s*:\\s*${seed}\\b`).test(text);
  const advice = drewSeed ? ` To play the same games, add “seed: ${seed}”.` : "";
  return { text, note: `A copy of “${nameOf(original)}”.${advice}` };
}

function listStarts(chooser, examples, query) {
  const group = (label, options) => (options.length ? [element("optgroup", { label }, ...options)] : []);
  const drafts = allDrafts().map((text, draft) => {
    const [, name = ""] = text.match(/^ {0,2}"?name"?: *"?([^"#\n]{1,40})/m) ?? [];
    return new Option(`Draft ${draft + 1}${name && `: ${name}`}`, new URLSearchParams({ draft }));
  });
  const given = examples.map((example) => new Option(example, new URLSearchParams({ example })));
  const copy = query.has("copy") ? [new Option("A copy", query)] : [];
  chooser.replaceChildren(...copy, ...group("Your drafts", drafts.reverse()), ...group("Examples", given));
  chooser.value = query;
}
