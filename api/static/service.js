// Calls to the HTTP API, with the token if the service wants one.

import { specText } from "./format.js";

const RETRY_MS = 2000;

/** An answer that says no, with the problem document's `errors` if it has them. */
export class Refusal extends Error {
  constructor(status, { detail, errors }) {
    super(detail);
    Object.assign(this, { status, errors });
  }
}

export function sleep(milliseconds, signal) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds)).then(() => signal?.throwIfAborted());
}

/** Returns a function that gives a new signal each time, and aborts the one before. */
export function superseding(signal) {
  let latest = null;
  return () => {
    latest?.abort();
    latest = new AbortController();
    return AbortSignal.any([signal, latest.signal]);
  };
}

/** The last call to end decides the banner, whether or not the one that raised it is still wanted. */
function reached(isReached) {
  document.getElementById("outage").hidden = isReached;
  return isReached;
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
  for (;;) {
    const token = sessionStorage.getItem("token");
    const authorization = token ? { Authorization: `Bearer ${token}` } : {};
    const response = await fetch(path, { ...options, headers: { ...headers, ...authorization } }).catch(() => null);
    options.signal?.throwIfAborted();
    if (!reached(Boolean(response) && ![502, 503, 504].includes(response.status))) {
      await sleep(RETRY_MS, options.signal);
      continue;
    }
    document.getElementById("forget").hidden = !token;
    if (response.ok) return response;
    if (response.status !== 401) {
      const problem = await response.json().catch(() => ({ detail: `the service answered ${response.status}` }));
      options.signal?.throwIfAborted();
      throw new Refusal(response.status, problem);
    }
    if (token === sessionStorage.getItem("token")) await askForToken(token);
  }
}

/** Load a module, however many tries it takes. Each has its own address, since a browser remembers a failure. */
export async function script(path) {
  for (
    let tries = 0;
    !reached(await import(tries ? `${path}?try=${tries}` : path).then(Boolean, () => false));
    tries++
  ) {
    await sleep(RETRY_MS);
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

/** With it, a call that is repeated makes no second experiment. */
export const newKey = () => ({ "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") });

export const experimentPath = (id) => `v1/experiments/${encodeURIComponent(id)}`;

/** An experiment's spec as it was written. A program's one line of JSON is laid out for reading. */
export async function submittedText(id, signal) {
  const text = await (await request(`${experimentPath(id)}/spec`, { signal })).text();
  try {
    return text.trim().includes("\n") ? text : specText(JSON.parse(text));
  } catch {
    return text; // one line of YAML
  }
}
