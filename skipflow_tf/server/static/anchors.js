// For a scorer trained across prompts: asks for the teacher's scores of a few essays.

import { $, make, onSubmit } from "./dom.js";
import { scoreChooser } from "./marks.js";

export function askForAnchors(marks, rows, proceed) {
  const form = $("#anchors");
  const essays = rows.map((row) => marks.essays[row]);
  const cards = essays.map((essay) => {
    const onchange = (event) => marks.setTeachersScore(essay, null, event.target.value);
    const chooser = scoreChooser(marks.batchScale, null, { onchange, "aria-label": `Your score for ${essay.name}` });
    return make(
      "article",
      { className: "card" },
      make("h3", { dir: "auto" }, essay.name),
      make("p", { className: "text", dir: "auto" }, essay.shown ?? essay.text),
      make("label", {}, "Your score ", chooser),
    );
  });
  $("#anchor-list").replaceChildren(...cards);
  onSubmit(form, () => {
    const scored = essays.filter((essay) => essay.teacher.size);
    proceed(Object.fromEntries(scored.map((essay) => [essay.row, marks.written(essay, null, essay.teacher.get(null))])));
  });
  form.hidden = false;
  form.querySelector("h2").focus();
}
