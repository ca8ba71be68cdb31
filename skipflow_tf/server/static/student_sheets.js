// What a student is handed: their name, final mark, comment and essay. They show only in print.

import { $, capitalized, fill, make } from "./dom.js";
import { annotationOf, textOf } from "./essay_view.js";
import { corrected } from "./explanation.js";
import { isBlank } from "./marking.js";

export function drawSheets(marking, essays, withSpelling) {
  fill($("#sheets"), essays.map((essay) => sheetOf(marking, essay, withSpelling)));
}

export async function printSheets(marking, essays, withSpelling) {
  await marking.sync();
  if (marking.pending.length) throw marking.failure;
  for (const essay of withSpelling ? essays : []) if (!isBlank(essay)) await annotationOf(marking, essay);
  drawSheets(marking, essays, withSpelling);
  print();
}

// A table, because browsers repeat its head, and so the name, on every page.
function sheetOf(marking, essay, withSpelling) {
  const { marks, comment } = marking.about(essay);
  const finals = Object.entries(marks).map(([trait, mark]) => {
    const shown = mark.final ? [make("strong", {}, mark.final), " ", marking.scaleOf(mark)?.out_of] : "not marked yet";
    return make("p", {}, `${capitalized(trait || "mark")}: `, shown);
  });
  const parts = [
    make("div", { className: "finals" }, finals),
    comment && make("p", { className: "comment", dir: "auto" }, comment),
    withSpelling && essay.annotation ? corrected(essay.annotation) : textOf(essay),
  ];
  const part = (tag, cell) => make(tag, {}, make("tr", {}, cell));
  return make(
    "table",
    {},
    part("thead", make("th", { dir: "auto" }, essay.name)),
    part("tbody", make("td", {}, parts)),
  );
}
