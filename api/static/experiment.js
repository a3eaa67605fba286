// One experiment: its state, which anyone may change from anywhere, and its results.

import { fill, save, setText, showStatus } from "./dom.js";
import { showExplorer } from "./explorer.js";
import { bytes, count, duration, fileName, moment, nameOf, percent, specText } from "./format.js";
import { Refusal, experimentPath, json, request, sleep, submittedText, superseding } from "./service.js";

const ENDED_REFRESH_MS = 2000;
const RESULTS_REFRESH_MS = 3000;

const isUnfinished = ({ status }) => ["queued", "running"].includes(status);

export async function showExperiment(main, link) {
  const { id, signal } = link;
  const path = experimentPath(id);
  const experiment = await json(path, { signal });
  const find = fill(main, "experiment");
  const updateResults = resultsKeeper(find, experiment, link);
  const nextFollowing = superseding(signal);

  async function follow(latest) {
    const signal = nextFollowing();
    try {
      for (Object.assign(experiment, latest); ;) {
        showState(find, experiment);
        updateResults();
        if (!isUnfinished(experiment)) await sleep(ENDED_REFRESH_MS, signal);
        // A long poll, since the browser's EventSource cannot send a token.
        Object.assign(experiment, await json(`${path}?wait=0.5`, { signal }));
      }
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      link.leave();
      link.onquery = null;
      fill(main, "deleted")("h1").textContent = nameOf(experiment);
    }
  }

  async function download(part, suffix) {
    save(await (await request(`${path}/${part}`, { signal })).blob(), fileName(experiment, [part], suffix));
  }

  document.title = `${nameOf(experiment)} · banditgrid`;
  find("h1").textContent = nameOf(experiment);
  find(".filled pre").textContent = specText(experiment.spec);
  find(".submitted").ontoggle = async () => (find(".submitted pre").textContent = await submittedText(id, signal));
  find(".copy").href = `#/?copy=${id}`;
  find(".report").href = `${path}/report`;
  find(".report").onclick = (event) => {
    if (!sessionStorage.getItem("token")) return;
    event.preventDefault(); // a link cannot send the token
    download("report", "html");
  };
  find("[name=export]").onclick = ({ target }) => {
    target.disabled = true;
    download("archive", "zip").finally(() => (target.disabled = false));
  };
  for (const action of ["cancel", "resume"]) {
    find(`[name=${action}]`).onclick = () => json(`${path}/${action}`, { method: "POST", signal }).then(follow);
  }
  find("[name=delete]").onclick = async () => {
    if (!confirm(`Delete “${nameOf(experiment)}” and its results?`)) return;
    await request(path, { method: "DELETE", signal });
    location.hash = "#/experiments";
  };
  await follow(experiment);
}

/** Returns a function to call with each new state. It offers the finished cells once there are any, and keeps up. */
function resultsKeeper(find, experiment, link) {
  const peek = find("[name=peek]");
  let [explorer, seen, due, busy] = [null, null, 0, false];

  async function show() {
    peek.hidden = true;
    explorer ??= showExplorer(find(".results"), experiment, link);
    await (await explorer).refresh();
  }

  async function update() {
    if (explorer || experiment.status === "succeeded") return show();
    if (!experiment.progress.fraction || !peek.hidden) return;
    const { items } = await json(`${experimentPath(experiment.id)}/summary?limit=1`, { signal: link.signal });
    if (items.length && link.query.size) return show(); // a link to a view of the finished cells
    peek.hidden = !items.length;
  }

  peek.onclick = show;
  return async () => {
    const stage = `${experiment.status} ${experiment.progress.fraction}`;
    if (busy || stage === seen || (isUnfinished(experiment) && performance.now() < due)) return;
    [seen, busy] = [stage, true];
    await update().finally(() => ([due, busy] = [performance.now() + (explorer ? RESULTS_REFRESH_MS : 0), false]));
  };
}

function showState(find, experiment) {
  const { status, progress, cells, spec, error, waiting, owner, seconds_left, seconds_played } = experiment;
  const succeeded = status === "succeeded";
  showStatus(find(".status"), status);
  showText(find(".facts"), [
    `${count(cells)} ${cells === 1 ? "cell" : "cells"}`,
    spec.method === "exact" ? "solved exactly" : `seed ${spec.seed}`,
    moment(experiment.created_at),
    owner && `by ${owner}`,
    succeeded && seconds_played && `took ${duration(seconds_played)}`,
    succeeded && bytes(experiment.stored_bytes),
    experiment.id,
    experiment.origin && originText(experiment.origin),
  ]);
  find(".report").hidden = find("[name=export]").hidden = !succeeded;
  find(".progress").hidden = succeeded;
  // Each button keeps its place, so that the second click of a double one meets no other.
  find("[name=cancel]").disabled = !isUnfinished(experiment);
  find("[name=resume]").disabled = isUnfinished(experiment);
  find("progress").value = progress.fraction;
  const bound = spec.precision ? "at most " : "";
  showText(find(".progress p"), [
    `${percent(progress)} of ${bound}${count(progress.pulls_total)} pulls`,
    waiting,
    seconds_left && `${bound || "about "}${duration(Math.ceil(seconds_left))} left`,
  ]);
  showText(find(".failure"), [error]);
}

function originText({ kind, experiment, cells, imported }) {
  const some = `${count(cells)} of the cells`;
  if (kind === "reuse") return `${some} reused from ${experiment}${imported ? ", out of an archive" : ""}`;
  return kind === "import" ? `an archive of ${experiment}, not played here` : `${some} of ${experiment}, played again`;
}

const showText = (node, parts) => setText(node, parts.filter(Boolean).join(" · "));
