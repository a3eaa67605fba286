// Shows the view that the link names. All of a view's state is in the link, so that it can be shared.

import { showCompose } from "./compose.js";
import { showDatasets } from "./datasets.js";
import { warn } from "./dom.js";
import { showExperiment } from "./experiment.js";
import { showList } from "./list.js";

let leaving = new AbortController();

function route() {
  leaving.abort();
  leaving = new AbortController();
  warn("");
  const link = new URL(location.hash.slice(1), location.origin);
  const [, section, id] = link.pathname.split("/");
  const main = document.querySelector("main");
  for (const item of document.querySelectorAll("nav a")) {
    item.ariaCurrent = item.hash === `#${link.pathname}` ? "page" : null;
  }
  main.replaceChildren();
  main.focus({ preventScroll: true });
  const experiments = id ? showExperiment : showList;
  const show = section === "experiments" ? experiments : section === "datasets" ? showDatasets : showCompose;
  show(main, { id, query: link.searchParams, signal: leaving.signal });
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.name !== "AbortError") warn(event.reason.message);
});
addEventListener("hashchange", route);
route();
