// Shows the view that the link names.

import { showCompose } from "./compose.js";
import { showDatasets } from "./datasets.js";
import { warn } from "./dom.js";
import { showExperiment } from "./experiment.js";
import { Link, address } from "./link.js";
import { showList } from "./list.js";

let link = null;

function route() {
  const next = address();
  warn("");
  if (link?.onquery && next.pathname === link.path) {
    link.query = next.searchParams;
    return link.onquery();
  }
  link?.leave();
  link = new Link(next);
  for (const item of document.querySelectorAll("nav a")) {
    item.ariaCurrent = item.hash === `#${link.path}` ? "page" : null;
  }
  const main = document.querySelector("main");
  main.replaceChildren();
  main.focus({ preventScroll: true });
  const views = { experiments: link.id ? showExperiment : showList, datasets: showDatasets };
  (Object.hasOwn(views, link.section) ? views[link.section] : showCompose)(main, link);
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason.name !== "AbortError") warn(event.reason.message);
});
document.getElementById("forget").onclick = () => {
  sessionStorage.removeItem("token");
  location.reload();
};
addEventListener("hashchange", route);
route();
