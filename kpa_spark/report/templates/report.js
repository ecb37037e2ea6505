"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const box = byId("search");
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Only what has the class "said" is searched: people's words, and never the page's own labels.
const fold = (text) =>
  text.replace(/[‘’ʼ`′´]/g, "'").normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const texts = new WeakMap();
function textOf(said) {
  if (!said || said.querySelector(".label")) return "";
  if (!texts.has(said)) texts.set(said, fold(said.textContent));
  return texts.get(said);
}
const saidIn = (element) => all(".said", element).map(textOf).join("\n");

function markWords(said, words) {
  const walker = document.createTreeWalker(said, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    // Folding changes lengths, so each folded character keeps the place of its original.
    const letters = [...node.data], places = [], hit = new Set();
    const plain = letters.map((letter, at) => {
      const own = fold(letter);
      for (let n = 0; n < own.length; n++) places.push(at);
      return own;
    }).join("");
    for (const word of words)
      for (let at = plain.indexOf(word); at >= 0; at = plain.indexOf(word, at + word.length))
        for (let n = places[at]; n < (places[at + word.length] ?? letters.length); n++) hit.add(n);
    if (!hit.size) continue;
    const parts = [];
    letters.forEach((letter, at) => {
      if (!at || hit.has(at) !== hit.has(at - 1))
        parts.push(hit.has(at) ? Object.assign(document.createElement("mark"), { className: "hit" }) : new Text());
      parts.at(-1).textContent += letter;
    });
    node.replaceWith(...parts);
  }
}

const openedBySearch = new Set();
function reveal(element) {
  for (let part = element.closest("details"); part; part = part.parentElement.closest("details"))
    if (!part.open) openedBySearch.add(Object.assign(part, { open: true }));
}

function reset() {
  for (const part of openedBySearch) part.open = false;
  openedBySearch.clear();
  const marked = new Set(all(".hit").map((mark) => mark.parentNode));
  for (const mark of all(".hit")) mark.replaceWith(mark.textContent);
  for (const parent of marked) parent.normalize();
}

function searchPoint(point, around, holds) {
  const own = `${around}\n${textOf(point.querySelector(".wording .said"))}`;
  const isNamed = holds(own), parts = all("blockquote, .warrant", point);
  const found = isNamed ? [] : parts.filter((part) => holds(`${own}\n${saidIn(part)}`));
  for (const part of parts) part.hidden = !isNamed && !found.includes(part);
  found.forEach(reveal);
  point.hidden = !isNamed && !found.length;
  if (!point.hidden && box.value.trim()) reveal(point);
  return !point.hidden;
}

function searchQuotes(list, holds, isOn) {
  const quotes = all("blockquote", list);
  for (const quote of quotes) quote.hidden = !holds(saidIn(quote));
  const found = isOn ? quotes.filter((quote) => !quote.hidden) : [];
  found.forEach(reveal);
  list.hidden = isOn && !found.length;
  return found.length;
}

function search() {
  reset();
  const words = fold(box.value).split(/\s+/).filter(Boolean), isOn = words.length > 0;
  const holds = (text) => words.every((word) => text.includes(word));
  const shown = new Set();
  let points = 0, others = 0;
  for (const topic of all(".topic")) {
    const name = textOf(topic.querySelector("h2")), before = points + others;
    for (const theme of all(".theme", topic)) {
      const around = `${name}\n${textOf(theme.querySelector("h4 .said"))}`;
      const found = all(".point", theme).filter((point) => searchPoint(point, around, holds));
      theme.hidden = !found.length;
      points += found.length;
    }
    for (const list of all(".unmatched", topic)) others += searchQuotes(list, holds, isOn);
    topic.hidden = points + others === before && !holds(name);
    if (!topic.hidden) shown.add(`#${topic.id}`);
  }
  const campaigns = byId("campaigns") ? searchQuotes(byId("campaigns"), holds, isOn) : 0;
  const rows = all(".overview li");
  for (const row of rows)
    row.hidden = !holds(saidIn(row)) && !shown.has(row.querySelector("a")?.getAttribute("href"));
  for (const block of all(".overview ul")) block.hidden = !block.querySelector("li:not([hidden])");
  for (const part of all(".more > summary, .further > summary, .differences, .gone")) part.hidden = isOn;
  for (const said of isOn ? all(".said") : [])
    if (words.some((word) => textOf(said).includes(word)) && !said.closest("[hidden]")) markWords(said, words);

  const found = [count(points, "key point")];
  if (others) found.push(count(others, "other answer"));
  if (campaigns) found.push(count(campaigns, "campaign"));
  if (rows.length) found.push(count(rows.filter((row) => !row.hidden).length, "topic"));
  byId("found").textContent = isOn ? `${found.join(", ")}. ${byId("found").dataset.note ?? ""}` : "";
  byId("printed").hidden = !isOn;
  byId("printed").textContent = `This shows only what matches the search “${box.value.trim()}”.`;
}

function openLinked() {
  const point = byId(location.hash.slice(1));
  if (!point?.matches(".point")) return;
  if (point.closest("[hidden]")) {
    box.value = "";
    search();
  }
  for (let part = point.firstElementChild; part; part = part.parentElement.closest("details")) part.open = true;
  point.scrollIntoView();
  point.querySelector("summary").focus({ preventScroll: true });
}

async function copyLink(event) {
  const link = event.target.closest(".link");
  if (!link) return;
  event.preventDefault();
  history.replaceState(null, "", link.hash);
  const isCopied = await navigator.clipboard?.writeText(link.href).then(() => true, () => false);
  link.nextElementSibling.textContent = isCopied ? "Copied." : "The link is in the address bar.";
}

function toggleAll({ target }) {
  const opens = target.textContent === "Open all";
  for (const part of all(".more, .point > details")) part.open = opens || (part.matches(".more") && !!box.value);
  target.textContent = opens ? "Close all" : "Open all";
}

document.querySelector(".search").hidden = false;
box.addEventListener("input", search);
byId("open-all").addEventListener("click", toggleAll);
addEventListener("click", copyLink);
addEventListener("hashchange", openLinked);
addEventListener("beforeprint", () => all(".more").forEach((more) => (more.open = true)));
addEventListener("load", openLinked);
