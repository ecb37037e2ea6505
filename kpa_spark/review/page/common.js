// What all tabs of the page share. Users' text only ever enters the page as text nodes.
export const byId = (id) => document.getElementById(id);
export const number = (value) => Math.round(value).toLocaleString("en");
export const state = { topic: "", stance: "", version: "", points: [], edits: [], refresh: null };

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}
export const button = (label, onclick, className = "") =>
  make("button", { type: "button", onclick, className }, label);
export const soft = (...parts) => make("p", { className: "soft" }, ...parts);

export function say(message, isFault = false) {
  byId("status").replaceChildren(...[message].flat());
  byId("status").className = isFault ? "fault" : "";
}

export async function ask(name, details = {}) {
  const body = JSON.stringify({ topic: state.topic, stance: state.stance, ...details });
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(`api/${name}`, { method: "POST", headers, body }).catch(() => null);
  const answer = await reply?.json().catch(() => null);
  if (!reply?.ok) {
    const lost = "The server does not answer, so this was not saved. All before it is. Start kpa review again.";
    say(answer?.error ?? lost, true);
    throw new Error("reported");
  }
  if (name === "points") state.version = answer.version;
  return name === "version" ? answer.version : answer.found;
}
addEventListener("unhandledrejection", (event) => event.reason?.message === "reported" && event.preventDefault());

export async function edit(action, key_point_id, value = "") {
  await ask("edit", { action, key_point_id, value });
  say("Saved.");
  await state.refresh();
}

export function bar(from, to, scale) {
  const part = make("i");
  Object.assign(part.style, { left: `${(100 * from) / scale}%`, width: `${(100 * (to - from)) / scale}%` });
  return make("span", { className: "bar", ariaHidden: "true" }, part);
}

export function quote({ text, sentence }, ...controls) {
  const at = sentence ? text.indexOf(sentence) : -1;
  const parts = at < 0 ? [text] : [text.slice(0, at), make("mark", {}, sentence), text.slice(at + sentence.length)];
  const row = controls.length > 0 && make("div", { className: "row" }, controls.flat());
  return make("blockquote", {}, make("p", {}, parts), row);
}

export function choice(label, points, chosen) {
  const options = points.map((point) => make("option", { value: point.key_point_id }, point.key_point));
  const list = make("select", { ariaLabel: label }, make("option", { value: "" }, `${label}…`), options);
  return [list, button(label.split(" ")[0], () => list.value && chosen(list.value))];
}
