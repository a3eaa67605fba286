// One experiment: its progress while it runs, and its results.

import { fill, save, showStatus } from "./dom.js";
import { showExplorer } from "./explorer.js";
import { count, duration, moment, nameOf, percent, specText } from "./format.js";
import { experimentPath, json, request } from "./service.js";

const UNFINISHED = ["queued", "running"];

export async function showExperiment(main, { id, query, signal }) {
  const path = experimentPath(id);
  const experiment = await json(path, { signal });
  const find = fill(main, "experiment");
  const again = () => dispatchEvent(new HashChangeEvent("hashchange"));
  const explore = () => showExplorer(find(".results"), experiment, query, signal);

  document.title = `${nameOf(experiment)} · banditgrid`;
  find("h1").textContent = nameOf(experiment);
  find("pre").textContent = specText(experiment.spec);
  find(".copy").href = `#/?copy=${experiment.id}`;
  find(".report").href = `${path}/report`;
  find(".report").onclick = async (event) => {
    if (!sessionStorage.getItem("token")) return;
    event.preventDefault(); // a link cannot send the token
    save(await (await request(`${path}/report`, { signal })).blob(), `${experiment.id}-report.html`);
  };
  find("[name=cancel]").onclick = () => request(`${path}/cancel`, { method: "POST", signal });
  find("[name=resume]").onclick = () => request(`${path}/resume`, { method: "POST", signal }).then(again);
  find("[name=peek]").onclick = explore;
  find("[name=delete]").onclick = async () => {
    if (!confirm(`Delete “${nameOf(experiment)}” and its results?`)) return;
    await request(path, { method: "DELETE", signal });
    location.hash = "#/experiments";
  };

  if (query.size && experiment.status !== "succeeded") explore(); // a link to a view of the finished cells

  const timeLeft = paceKeeper();
  for (;;) {
    showState(find, experiment, timeLeft);
    if (!UNFINISHED.includes(experiment.status)) break;
    // A long poll, since the browser's EventSource cannot send a token.
    Object.assign(experiment, await json(`${path}?wait=0.5`, { signal }));
  }
  if (experiment.status === "succeeded") await explore();
}

function showState(find, experiment, timeLeft) {
  const { status, progress, cells, spec, error, waiting } = experiment;
  const isUnfinished = UNFINISHED.includes(status);
  showStatus(find(".status"), status);
  find(".facts").textContent = [
    `${count(cells)} ${cells === 1 ? "cell" : "cells"}`,
    spec.method === "exact" ? "solved exactly" : `seed ${spec.seed}`,
    moment(experiment.created_at),
    ...(status === "succeeded" ? [`took ${duration(secondsOf(experiment))}`] : []),
  ].join(" · ");
  find("[name=cancel]").hidden = !isUnfinished;
  find(".report").hidden = status !== "succeeded";
  find("[name=delete]").hidden = isUnfinished;
  find("[name=resume]").hidden = isUnfinished || status === "succeeded";
  find("[name=peek]").hidden = !progress.fraction;
  find(".progress").hidden = status === "succeeded";
  find("progress").value = progress.fraction;
  const done = `${percent(progress)} of ${spec.precision ? "at most " : ""}${count(progress.pulls_total)} pulls`;
  find(".progress p").textContent = [done, isUnfinished && (waiting ?? timeLeft(progress))].filter(Boolean).join(" · ");
  Object.assign(find(".failure"), { hidden: !error, textContent: error });
}

const secondsOf = ({ created_at, finished_at }) => (new Date(finished_at) - new Date(created_at)) / 1000;

/** Tells the time left, from the pace since this page first saw some progress. */
function paceKeeper() {
  let first = null;
  return ({ fraction }) => {
    if (fraction) first ??= { fraction, time: performance.now() };
    if (!first || fraction <= first.fraction) return null;
    const pace = (fraction - first.fraction) / ((performance.now() - first.time) / 1000);
    return `about ${duration(Math.ceil((1 - fraction) / pace))} left`;
  };
}
