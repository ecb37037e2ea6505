"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const box = document.getElementById("search");
const texts = new WeakMap();

function textOf(element) {
  if (!texts.has(element)) {
    const parts = element.matches(".point") ? all(".wording, .warrant, blockquote p", element) : [element];
    texts.set(element, parts.map((part) => part.textContent).join(" ").toLowerCase());
  }
  return texts.get(element);
}

function search() {
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  const holds = (text) => words.every((word) => text.includes(word));
  const shown = new Set();
  let points = 0;
  for (const topic of all(".topic")) {
    const name = textOf(topic.querySelector("h2"));
    let found = 0;
    for (const point of all(".point", topic)) {
      const theme = point.closest(".theme").dataset.name.toLowerCase();
      point.hidden = !holds(`${name} ${theme} ${textOf(point)}`);
      found += !point.hidden;
    }
    for (const theme of all(".theme", topic)) theme.hidden = !theme.querySelector(".point:not([hidden])");
    topic.hidden = !found && !holds(name);
    if (!topic.hidden) shown.add(`#${topic.id}`);
    points += found;
  }
  let topics = 0;
  for (const row of all(".overview li")) {
    row.hidden = !holds(textOf(row)) && !shown.has(row.querySelector("a")?.getAttribute("href"));
    topics += !row.hidden;
  }
  for (const block of all(".overview ul")) block.hidden = !block.querySelector("li:not([hidden])");
  for (const more of all(".more")) more.open = words.length > 0;
  for (const part of all(".more > summary, .unmatched, .differences")) part.hidden = words.length > 0;
  const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
  const listed = document.querySelector(".overview") ? `, ${count(topics, "topic")}` : "";
  document.getElementById("found").textContent = words.length ? count(points, "key point") + listed : "";
}

document.querySelector(".search").hidden = false;
box.addEventListener("input", search);
addEventListener("beforeprint", () => all(".more").forEach((more) => (more.open = true)));
