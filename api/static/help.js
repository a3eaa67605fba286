// The editor's help, all of it from the spec's JSON Schema: a list to search, and the meaning of the word at the caret.

import { element } from "./dom.js";
import { json } from "./service.js";

const GROUPS = { family: "Families of arms", policy: "Policies", rule: "Stopping rules" };
const MOST_MEANINGS = 3;

export function offerHelp(root, meaning, editor, signal) {
  let loading = null;
  const topics = () => (loading ??= json("v1/schema", { signal }).then(topicsOf));
  const [search, list] = [root.querySelector("input"), root.querySelector(".topics")];
  root.ontoggle = search.oninput = async () => showTopics(list, await topics(), search.value.trim().toLowerCase());
  editor.input.onkeyup = editor.input.onclick = async () =>
    meaning.replaceChildren(...meanings(await topics(), editor));
}

/** A topic is a mapping in a spec, or one of the kinds of mapping that a key such as `policy` tells apart. */
function topicsOf(schema) {
  const [topics, seen] = [[], new Set()];

  function forms(node) {
    if (node.$ref) return forms(schema.$defs[node.$ref.split("/").pop()]);
    const inner = node.items || node.additionalProperties;
    return inner ? forms(inner) : ((node.anyOf ?? node.oneOf)?.flatMap(forms) ?? [node]);
  }

  function add(topic, model, names, path) {
    const keys = names.map((name) => {
      const node = model.properties[name];
      const words = forms(node).flatMap((form) => form.enum ?? []);
      const facts = [
        words.length > 1 && `One of ${words.join(", ")}.`,
        model.required?.includes(name) && "Required.",
        node.default && typeof node.default !== "object" && `By default ${node.default}.`,
      ];
      return {
        name,
        text: [node.description ?? forms(node).find((form) => form.title && form.properties)?.description, ...facts]
          .filter(Boolean)
          .join(" "),
      };
    });
    topics.push({ ...topic, keys });
    for (const name of names) visit(model.properties[name], [...path, name]);
  }

  function visit(node, path) {
    const isNew = (form) => form.properties && form.title && !seen.has(form.title) && seen.add(form.title);
    const models = forms(node).filter(isNew);
    const place = path.join(".") || "The spec";
    const shared = models.length > 2 ? sharedKeys(models) : new Map();
    const own = (model) => Object.keys(model.properties).filter((name) => shared.get(name) !== keyText(model, name));
    if (shared.size) {
      const properties = Object.fromEntries([...shared].map(([name, text]) => [name, JSON.parse(text)]));
      add(
        { group: "Keys", title: place, text: "The keys that they all take." },
        { properties },
        [...shared.keys()],
        path,
      );
    }
    for (const model of models) {
      const tag = Object.keys(model.properties).find((name) => "const" in model.properties[name]);
      const word = model.properties[tag]?.const;
      const title = GROUPS[tag] ? word : tag ? `${place}: ${word}` : place;
      const names = own(model).filter((name) => name !== tag);
      add({ group: GROUPS[tag] ?? "Keys", title, word, text: model.description ?? "" }, model, names, path);
    }
  }

  visit(schema, []);
  return topics;
}

const keyText = (model, name) => JSON.stringify(model.properties[name]);

/** The keys that all of `models` have, each as most of them define it. */
function sharedKeys(models) {
  const usual = Object.keys(models[0].properties).map((name) => {
    const texts = models.map((model) => keyText(model, name));
    const isUsual = (text) => 2 * texts.filter((other) => other === text).length > models.length;
    return [name, texts.every(Boolean) && texts.find(isUsual)];
  });
  return new Map(usual.filter(([, text]) => text));
}

function showTopics(list, topics, wanted) {
  const matches = (...texts) => texts.join(" ").toLowerCase().includes(wanted);
  const found = topics
    .map((topic) =>
      matches(topic.title, topic.text)
        ? topic
        : { ...topic, keys: topic.keys.filter((key) => matches(key.name, key.text)) },
    )
    .filter((topic) => topic.keys.length || matches(topic.title, topic.text));
  const sections = [...Map.groupBy(found, (topic) => topic.group)].map(([group, members]) =>
    element("section", {}, element("h3", {}, group), ...members.map((topic) => topicNode(topic, Boolean(wanted)))),
  );
  list.replaceChildren(...(sections.length ? sections : ["Nothing matches."]));
}

function topicNode({ title, text, keys }, open) {
  const rows = keys.map(({ name, text }) => element("li", {}, element("code", {}, name), " ", ...withCode(text)));
  const parts = [element("p", {}, ...withCode(text)), element("ul", {}, ...rows)];
  return element("details", { open }, element("summary", {}, title), ...parts);
}

/** What the word at the caret may mean. A key of a policy, family or rule counts only if the text names that one. */
function meanings(topics, editor) {
  const [word, written] = [editor.word, new Set(editor.text.match(/\w+/g))];
  const kinds = topics.filter((topic) => word && topic.word === word);
  const keys = topics
    .filter((topic) => !topic.word || written.has(topic.word))
    .flatMap((topic) => topic.keys.filter(({ name }) => name === word).map((key) => ({ topic, key })));
  const lines = [
    ...kinds.map(({ text, keys }) => [
      word,
      text,
      keys.length ? `Takes ${keys.map(({ name }) => `\`${name}\``).join(", ")}.` : "",
    ]),
    ...keys.map(({ topic, key }) => [
      word,
      `(${topic.title})`,
      topic.text.includes(`\`${word}\``) ? topic.text : "",
      key.text,
    ]),
  ];
  return lines
    .slice(0, MOST_MEANINGS)
    .map(([word, ...texts]) => element("p", {}, element("strong", {}, word), " ", ...withCode(texts.join(" "))));
}

const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
