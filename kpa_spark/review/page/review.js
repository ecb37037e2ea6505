import { leaveAudit, showAudit } from "./audit.js";
import { ask, bar, button, byId, choice, edit, make, number, quote, say, soft, state } from "./common.js";

let tab = "points", chosen = null, groups = [], start = 0;
const pointOf = (id) => state.points.find((point) => point.key_point_id === id);

// Fills `place` with what `load` gives, unless a later call has overtaken this one.
async function fill(place, load) {
  const turn = (place.turn = {});
  const parts = await load();
  if (place.turn === turn) place.replaceChildren(...[parts].flat(2).filter(Boolean));
}

function field(label, value, action, verb) {
  const input = make("input", { value: value ?? "", ariaLabel: label, placeholder: label, maxLength: 1000 });
  const onsubmit = (event) => (event.preventDefault(), edit(action, chosen, input.value));
  return make("form", { className: "row", onsubmit }, input, make("button", {}, verb));
}

function showPoints() {
  const scale = Math.max(1, ...state.points.map((point) => point.count));
  byId("list").replaceChildren(...state.points.map((point) => {
    const onclick = () => ((chosen = point.key_point_id), showPoints(), byId("point").querySelector("input").focus());
    return make("li", {}, make("button", { onclick, ariaCurrent: point.key_point_id === chosen ? "true" : null },
      make("span", {}, point.key_point, " ", make("small", {}, point.theme)), make("b", {}, number(point.count)), bar(0, point.count, scale)));
  }));
  const point = pointOf(chosen), id = chosen;
  if (!point) return byId("point").replaceChildren(soft("Choose a key point to edit it and to check its matches."));
  const unsure = make("div", { id: "unsure" }), misses = make("div", { id: "misses" }, soft("The model is looking…"));
  const others = state.points.filter((other) => other !== point);
  byId("point").replaceChildren(
    field("Wording", point.key_point, "rename", "Rename"),
    field("Theme", point.theme, "theme", "Set theme"),
    make("p", { className: "row" }, choice("Merge into", others, (other) => edit("merge", id, (chosen = other))), button("Drop", () => edit("drop", id))),
    make("h2", {}, "Least sure matches"), unsure, make("h2", {}, "Nearest misses"), misses,
  );
  const list = (place, ...labels) => fill(place, async () => (await ask(place.id, { key_point_id: id }))
    .map((row) => quote(row, labels.map((label) => button(label, () => edit(label.toLowerCase(), id, row.arg_id))))));
  list(unsure, "Accept", "Reject").then(() => list(misses, "Accept"));
}

const showRepeats = () => fill(byId("repeats"), async () => {
  const pairs = await ask("repeats");
  const side = (point, other, shared) => make("div", {},
    make("h2", {}, point.key_point), soft(`${number(point.count)} answers, ${number(shared)} of them in both`),
    (point.examples ?? "").split("\n").filter(Boolean).slice(0, 3).map((text) => quote({ text })),
    button("Merge, and keep this wording", () => edit("merge", other.key_point_id, point.key_point_id)));
  const pair = ({ points: [a, b], shared }) => make("div", { className: "pair" }, side(a, b, shared), side(b, a, shared));
  return pairs.length ? pairs.map(pair) : soft("No two key points look alike.");
});

const showAnswers = () => fill(byId("found"), async () => {
  const { found, rows } = await ask("answers", { words: byId("words").value, unmatched: byId("unmatched").checked, start });
  const turn = (label, to) => button(label, () => ((start = to), showAnswers()));
  const controls = (row) => [
    row.points.map((id) => Object.assign(button(`${pointOf(id)?.key_point} ✕`, () => edit("reject", id, row.arg_id)), { title: "Reject this match" })),
    choice("Match to", state.points.filter((point) => !row.points.includes(point.key_point_id)), (id) => edit("accept", id, row.arg_id)),
    button("Make it a key point", () => ((byId("wording").value = row.text.slice(0, 200)), byId("wording").focus(), showPreview())),
  ].flat();
  return [
    soft(`${number(found)} found`), rows.map((row) => quote(row, controls(row))),
    make("p", { className: "row" }, start > 0 && turn("Earlier", Math.max(0, start - 30)), start + rows.length < found && turn("Later", start + rows.length)),
  ];
});

function showPreview() {
  byId("preview").replaceChildren(soft("The model is looking…"));
  return fill(byId("preview"), async () => {
    const { count, is_estimate, rows } = await ask("preview", { value: byId("wording").value });
    byId("add").disabled = false;
    return [soft(`It would match ${is_estimate ? "about " : ""}${number(count)}. From the surest to the least sure:`), rows.map((row) => quote(row))];
  });
}

state.refresh = async () => {
  const { answers, matched, points, edits } = await ask("points");
  Object.assign(state, { points, edits });
  byId("sizes").textContent = `${number(answers)} answers, of which ${number(matched)} make one of ${number(points.length)} key points`;
  Object.assign(byId("undo"), { disabled: !edits.length, textContent: `Undo ${edits.at(-1) ?? ""}`.trim() });
  await { points: showPoints, repeats: showRepeats, answers: showAnswers, audit: showAudit }[tab]();
};

function chooseGroup() {
  [state.topic, state.stance] = groups[byId("group").value] ?? ["", ""];
  [chosen, start] = [null, 0];
  leaveAudit();
  return state.refresh();
}

async function listGroups() {
  groups = await ask("groups", { words: byId("topic-words").value });
  const side = { pro: " (for)", con: " (against)", "": "" };
  byId("group").replaceChildren(...groups.map(([topic, stance], value) => make("option", { value }, (topic || "All answers").slice(0, 200) + side[stance])));
  if (groups.length > 50) byId("narrow").hidden = false;
  await chooseGroup();
}

const steps = document.querySelectorAll("nav button");
for (const step of steps)
  step.onclick = async () => {
    tab = step.dataset.tab;
    for (const other of steps) {
      other.ariaCurrent = other === step ? "page" : null;
      byId(other.dataset.tab).hidden = other !== step;
    }
    if (tab === "audit") byId("coding").focus();
    await state.refresh();
  };
byId("group").onchange = chooseGroup;
byId("topic-words").onchange = listGroups;
let typing;
byId("words").oninput = byId("unmatched").onchange = () => {
  clearTimeout(typing);
  typing = setTimeout(() => ((start = 0), showAnswers()), 150);
};
byId("adding").onsubmit = (event) => (event.preventDefault(), showPreview());
byId("wording").oninput = () => (byId("add").disabled = true);
byId("add").onclick = async () => {
  await edit("add", "", byId("wording").value);
  byId("preview").replaceChildren(soft("Added."));
  byId("add").disabled = true;
};
byId("undo").onclick = async () => {
  try {
    await ask("undo", { seen: state.edits.length });
    say("Undone.");
  } finally {
    await state.refresh();
  }
};
byId("finish").onclick = async () => {
  say("Writing the new run…");
  const folder = await ask("finish");
  say([`The new run is in ${folder}. `, make("a", { href: "finished/report.html", target: "_blank" }, "Open its report")]);
};
// Another tab may have edited.
addEventListener("focus", async () => (await ask("version")) !== state.version && state.refresh());
await listGroups();
