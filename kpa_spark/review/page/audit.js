// Coding the sample. Nothing beside the answer tells what the model matched.
import { ask, bar, button, byId, make, number, quote, say, soft, state } from "./common.js";

const KEYS = "123456789abcdefghijklmnopqrstuvwxyz";
let back = 0, shown = null, isSaving = false;

export async function showAudit() {
  const { answer, ticked, coded, audited, foresight } = await ask("audit", { back });
  const points = state.points.toSorted((a, b) => a.key_point.localeCompare(b.key_point));
  const key = JSON.stringify([answer?.arg_id, points.map((point) => [point.key_point_id, point.key_point])]);
  // A refresh must not clear the ticks of an answer that is half coded.
  if (shown?.key !== key) {
    const boxes = points.map(({ key_point_id: value }) => make("input", { type: "checkbox", value, checked: ticked.includes(value) }));
    shown = { key, answer, boxes };
    byId("coding").replaceChildren(...(answer ? [
      make("h2", {}, "Which points does this answer make?"),
      quote(answer),
      ...points.map((point, at) => make("label", {}, make("kbd", {}, KEYS[at] ?? "·"), " ", boxes[at], " ", point.key_point)),
      make("p", { className: "row" }, button("Save and go on", save, "main"), button("Back", goBack)),
      soft("Press a point's key to tick it, Enter to save, and Backspace to go back. No tick means none of them."),
    ] : [soft("Every answer of this topic and side is coded."), button("Back", goBack)]));
  }
  shown.coded = coded;
  const scale = Math.max(1, ...audited.map((row) => row.high));
  byId("intervals").replaceChildren(
    make("h2", {}, `${number(coded)} coded`),
    ...foresight.map((line) => make("small", {}, line, make("br"))),
    make("ol", {}, audited.map((row) => make("li", {},
      row.key_point, ": ", make("b", {}, number(row.audited_count)), `, likely ${number(row.low)} to ${number(row.high)} `,
      make("small", {}, row.note), bar(row.low, row.high, scale)))),
  );
}

async function save() {
  if (isSaving || !shown.answer) return;
  isSaving = true;
  try {
    const ids = shown.boxes.filter((box) => box.checked).map((box) => box.value);
    await ask("code", { arg_id: shown.answer.arg_id, ids, offered: shown.boxes.map((box) => box.value) });
    back = Math.max(0, back - 1);
    say("Saved.");
    await showAudit();
    byId("coding").focus();
  } finally {
    isSaving = false;
  }
}

async function goBack() {
  back = Math.min(back + 1, shown.coded);
  await showAudit();
  byId("coding").focus();
}

export function leaveAudit() {
  back = 0;
}

addEventListener("keydown", (event) => {
  const isElsewhere = event.target.matches("select, input:not([type=checkbox])") || event.ctrlKey || event.metaKey || event.altKey;
  if (byId("audit").hidden || !shown || isElsewhere || isSaving) return;
  if (event.key === "Enter" && !event.target.matches("button, a")) {
    if (!event.repeat) save();
  } else if (event.key === "Backspace") goBack();
  else if (event.key.length === 1) shown.boxes[KEYS.indexOf(event.key)]?.click();
});
