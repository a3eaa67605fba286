// Building the page. Text always goes in as text nodes, never as markup.

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Fill `parent` from a template, and return a function that finds its parts. */
export function fill(parent, template) {
  parent.replaceChildren(document.getElementById(template).content.cloneNode(true));
  return (selector) => parent.querySelector(selector);
}

/** Text that stays the same is left alone, and so stays selected. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function showStatus(badge, status) {
  if (badge.dataset.status !== status) badge.textContent = badge.dataset.status = status;
  return badge;
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Stands in for what could not be shown, with a way on. */
export function notice(text, label, onclick) {
  return element(
    "div",
    { className: "refusal" },
    element("p", { role: "alert" }, text),
    element("button", { onclick }, label),
  );
}

export function warn(text) {
  document.getElementById("alert").textContent = text;
}
