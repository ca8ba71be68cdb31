// What a student is handed: their name, final mark, comment and essay. They show only in print.

import { $, capitalized, fill, make } from "./dom.js";
import { written } from "./scale.js";

export function drawSheets(marking, essays) {
  fill($("#sheets"), essays.map((essay) => sheetOf(marking, essay)));
}

export function printSheets(marking, essays) {
  drawSheets(marking, essays);
  print();
}

// A table, because browsers repeat its head, and so the name, on every page.
function sheetOf(marking, essay) {
  const marks = marking.traitsOf(essay).map((trait) => {
    const mark = marking.final(essay, trait);
    const shown = mark === undefined ? "not marked yet" : [make("strong", {}, written(mark)), " ", marking.scale(essay, trait)?.outOf(mark)];
    return make("p", {}, `${capitalized(trait || "mark")}: `, shown);
  });
  const comment = essay.record.comment.trim() && make("p", { className: "comment", dir: "auto" }, essay.record.comment);
  const text = make("p", { className: "text", dir: "auto" }, essay.shown ?? essay.text);
  const part = (tag, cell) => make(tag, {}, make("tr", {}, cell));
  return make(
    "table",
    {},
    part("thead", make("th", { dir: "auto" }, essay.name)),
    part("tbody", make("td", {}, make("div", { className: "finals" }, marks), comment, text)),
  );
}
