// Step 3: accepting the predictions, and the files and pages that leave with the teacher.

import { call, download, fileFrom } from "./api.js";
import { ask, askToChoose, attempt, field } from "./dialogs.js";
import { $, button, capitalized, counted, fill, make, quiet, table } from "./dom.js";
import { askForScale } from "./scale.js";
import { printSheets } from "./student_sheets.js";

const MOST_NAMED = 12;
const MOST_CONVERSIONS = 13;
const LONGEST_CELL = 32_767; // In Excel.

export function drawHandingBack(marking, go) {
  const { essays } = marking;
  const [settled, open] = [essays.filter(marking.isSettled), essays.filter((essay) => !marking.isSettled(essay))];
  const accepted = settled.filter((essay) => !marking.isMarked(essay));
  const isSafe = (essay) => marking.canAccept(essay) && !marking.advisories(essay).length;
  const [ready, needed] = [open.filter(isSafe), open.filter((essay) => !isSafe(essay))];
  const obstacle = marking.traits.map(marking.obstacle).find(Boolean);
  const outdated = accepted.filter(isSafe);
  const accept = (label, chosen, style) =>
    Object.assign(button(label, () => marking.accept(chosen), style), { disabled: Boolean(marking.predicting || marking.failure) });
  const names = needed.slice(0, MOST_NAMED).map((essay, place) => [place > 0 && ", ", button(essay.name, () => go("class", essay), "link")]);
  const hadFocus = $("#accepting").contains(document.activeElement);

  fill(
    $("#accepting"),
    make(
      "p",
      { className: "verdict" },
      make("b", {}, `${settled.length.toLocaleString("en")} of ${counted(essays.length, "student")}`),
      ` ${settled.length === 1 ? "has" : "have"} a final mark: ${settled.length - accepted.length} given by you, and ${accepted.length} accepted.`,
    ),
    obstacle && open.length > 0 && make("p", { className: "caution" }, "There are no predictions to accept. ", obstacle),
    !obstacle && needed.length > 0 && make(
      "p",
      { className: "caution" },
      `${counted(needed.length, "essay needs", "essays need")} your own decision: `,
      names,
      needed.length > MOST_NAMED && ` and ${needed.length - MOST_NAMED} more`,
    ),
    outdated.length > 0 && quiet(`Your later marks have changed ${counted(outdated.length, "prediction")} that you had accepted.`),
    make(
      "div",
      { className: "buttons" },
      ready.length > 0 && accept(`Accept ${counted(ready.length, "prediction")}`, ready, "primary"),
      outdated.length > 0 && accept("Accept the new predictions", outdated),
      accepted.length > 0 && button(`Take back the ${accepted.length} accepted`, () => marking.unaccept(accepted)),
    ),
  );
  if (hadFocus) $("#gradebook").focus();
  $("#gradebook").onclick = () => attempt("Converting the marks…", () => writeGradebook(marking));
  $("#print-all").onclick = () => printSheets(marking, settled);
  $("#gradebook").disabled = $("#print-all").disabled = !settled.length;
  fill($("#print-all"), `Print ${counted(settled.length, "sheet")}`);
  $("#scorer-card").hidden = !marking.learns || marking.isTooSmall;
  $("#save-scorer").disabled = Boolean(obstacle);
  $("#save-scorer").onclick = () =>
    attempt("Saving the scorer…", async () => download(await fileFrom("class/scorer", marking.request()), "scorer.zip"));
}

export function saveSheet(marking, format) {
  const isCut = marking.essays.some((essay) => essay.cells.some((cell) => cell?.length > LONGEST_CELL));
  if (isCut) format = "csv";
  return attempt("Writing the sheet…", async () => {
    await marking.predict();
    download(await fileFrom("sheet", { ...marking.sheet(), format }), `scores.${format}`);
  });
}

async function writeGradebook(marking, answers = {}) {
  let upload;
  try {
    upload = await call("gradebook", { ...marking.sheet(), scale: marking.stated?.text, ...answers });
  } catch (error) {
    const asking = QUESTIONS[error.field];
    if (!asking) throw error;
    return writeGradebook(marking, { ...answers, [error.field]: await asking(error, marking, answers) });
  }
  const { platform, conversion, summary, content } = upload;
  const every = Math.ceil((conversion.length - 1) / (MOST_CONVERSIONS - 1));
  const shown = conversion.toReversed().filter((_, place) => place % every === 0 || place === conversion.length - 1);
  const listed = table(["Your mark", `In ${platform}`], shown);
  const file = new Blob([Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0))], { type: "text/csv" });
  const grades = await ask(`Your marks in ${platform}`, [listed, summary.map((sentence) => make("p", {}, sentence))], {
    "Download the file": () => download(file, `grades-for-${platform.toLowerCase()}.csv`),
    "Convert differently": () => askForGrades(marking, conversion),
  });
  if (grades) await writeGradebook(marking, { ...answers, grades });
}

// Each asks for the field that /gradebook named.
const QUESTIONS = {
  gradebook_column: ({ choices }) => askToChoose("Which assignment are these marks for?", choices.map((name) => [name, name])),

  gradebook_score: ({ choices }) => askToChoose("Which mark becomes the grade?", choices.map((name) => [name, capitalized(name)])),

  async scale(error, marking, { gradebook_score }) {
    const traits = marking.traits.includes(gradebook_score) ? [gradebook_score] : marking.traits;
    const [own, other] = marking.modelScales(traits);
    if (other) throw new Error(`These marks are on different scales, ${own} and ${other}, so they cannot go into one column of a gradebook.`);
    function use(scale) {
      marking.requireFit(scale, { traits });
      if (marking.modelScales().length === 1) marking.setUp({ scale });
      return scale.text;
    }
    const more = quiet("The scorer knows only the marks that it learnt from. Your rubric may go higher.");
    return askForScale({ title: "What scale do you mark on?", value: own, more, use });
  },

  grades({ choices }, marking) {
    if (choices.length) return askForGrades(marking, choices.map((mark) => [mark, marking.grades?.[mark]]));
    const most = gradeField();
    return ask("What is the assignment out of?", field("The grade that your highest mark becomes", most), { Continue: () => most.value });
  },
};

const gradeField = (value = "") => make("input", { value, required: true, autocomplete: "off" });

// `conversion` is [mark, grade] pairs, lowest first. What was typed is offered again next time.
async function askForGrades(marking, conversion) {
  const rows = conversion.toReversed().map(([mark, grade]) => [mark, Object.assign(gradeField(grade), { ariaLabel: `The grade for ${mark}` })]);
  const typed = () => Object.fromEntries(rows.map(([mark, input]) => [mark, input.value]));
  return (marking.grades = await ask("Which grade does each mark become?", table(["Your mark", "The grade"], rows), { Continue: typed }));
}
