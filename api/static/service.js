// Calls to the HTTP API, with the token if the service wants one.

import { warn } from "./dom.js";

const RETRY_MS = 2000;

/** An answer that says no, with the problem document's `errors` if it has them. */
export class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    this.errors = problem.errors;
  }
}

export function sleep(milliseconds, signal) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds)).then(() => signal?.throwIfAborted());
}

let asking = null;

function askForToken(refused) {
  const dialog = document.getElementById("token");
  const form = dialog.querySelector("form");
  asking ??= new Promise((resolve) => {
    document.getElementById("token-refused").textContent = refused ? "That token was refused." : "";
    dialog.onclose = () => {
      if (form.checkValidity()) sessionStorage.setItem("token", form.token.value.trim());
      form.reset();
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

/** Fetch, and ride out a restart of the service. Every call that the page makes is safe to repeat. */
export async function request(path, { headers, ...options } = {}) {
  for (let waited = false; ;) {
    const token = sessionStorage.getItem("token");
    const authorization = token ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch(path, { ...options, headers: { ...headers, ...authorization } }).catch(() => null);
    options.signal?.throwIfAborted();
    if (!response || [502, 503, 504].includes(response.status)) {
      warn("The service is not answering. Trying again…");
      waited = true;
      await sleep(RETRY_MS, options.signal);
      continue;
    }
    if (waited) warn("");
    if (response.ok) return response;
    if (response.status !== 401) {
      throw new Refusal(await response.json().catch(() => ({ detail: `The service answered ${response.status}.` })));
    }
    if (token === sessionStorage.getItem("token")) await askForToken(token);
  }
}

export async function json(path, options) {
  return (await request(path, options)).json();
}

/** Send a spec's text. JSON is YAML too. */
export function sendSpec(path, text, { headers, signal }) {
  return json(path, {
    method: "POST",
    body: text,
    headers: { ...headers, "Content-Type": "application/yaml" },
    signal,
  });
}

export const experimentPath = (id) => `v1/experiments/${encodeURIComponent(id)}`;
