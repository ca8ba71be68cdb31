// Step 3: accepting the predictions, and the files and pages that leave with the teacher.

import { download, fileFrom } from "./api.js";
import { ask, askToChoose, attempt, field } from "./dialogs.js";
import { $, button, capitalized, counted, fill, link, listed, make, quiet, table } from "./dom.js";
import { outlook, secondLook } from "./progress_view.js";
import { askForRubric } from "./scale.js";
import { printSheets } from "./student_sheets.js";

const LONGEST_CELL = 32_767; // In Excel.

export function drawHandingBack(marking, go) {
  const { essays, view } = marking;
  const [settled, marked] = [marking.those((each) => each.is_settled), marking.those((each) => each.is_marked)];
  const ready = new Set(view.acceptable);
  const needed = marking.at(view.order.filter((row) => !ready.has(row)));
  const isOffered = !marking.syncing && !marking.failure;
  const act = (label, what, style) =>
    Object.assign(button(label, () => marking.act({ do: what }), style), { disabled: !isOffered });
  const hadFocus = $("#accepting").contains(document.activeElement);

  fill(
    $("#accepting"),
    make(
      "p",
      { className: "verdict" },
      make("b", {}, `${settled.length.toLocaleString("en")} of ${counted(essays.length, "student")}`),
      ` ${settled.length === 1 ? "has" : "have"} a final mark: ${marked.length} given by you, and ${
        settled.length - marked.length
      } accepted.`,
    ),
    (view.order.length > 0 || view.together > 0) && outlook(marking),
    view.unread > 0 &&
      make(
        "p",
        {},
        ready.size ? "If you accept them, nobody will have" : "Nobody has",
        ` read ${counted(view.unread, "essay")}.`,
      ),
    needed.length > 0 && make(
      "p",
      { className: "caution" },
      `${counted(needed.length, "essay needs", "essays need")} your own decision: `,
      listed(needed.map((essay) => link(essay, go))),
    ),
    secondLook(marking, go),
    view.outdated > 0 &&
      quiet(`Your later marks have changed ${counted(view.outdated, "prediction")} that you had accepted.`),
    make(
      "div",
      { className: "buttons" },
      ready.size > 0 && act(`Accept ${counted(ready.size, "prediction")}`, "accept_rest", "primary"),
      view.outdated > 0 && act("Accept the new predictions", "renew"),
      view.together > 0 && act(`Take back the ${view.together} accepted together`, "take_back"),
    ),
  );
  if (hadFocus) $("#hand-back h2").focus({ preventScroll: true });
  $("#gradebook").onclick = () => attempt("Converting the marks…", () => writeGradebook(marking));
  $("#print-all").onclick = () =>
    attempt("Making the sheets…", () => printSheets(marking, settled, $("#with-spelling").checked));
  $("#gradebook").disabled = $("#print-all").disabled = !settled.length;
  fill($("#print-all"), `Print ${counted(settled.length, "sheet")}`);
  $("#scorer-card").hidden = !marking.learns;
  $("#save-scorer").disabled = Boolean(view.obstacle);
  $("#save-scorer").onclick = () =>
    attempt(
      "Saving the scorer…",
      async () => download(await fileFrom("class/scorer", marking.request()), "scorer.zip"),
    );
}

export function saveSheet(marking, format) {
  const isCut = marking.essays.some((essay) => essay.cells.some((cell) => cell?.length > LONGEST_CELL));
  if (isCut) format = "csv";
  return attempt("Writing the sheet…", async () => {
    download(await marking.postWithCells("markbook/sheet", { format }, fileFrom), `scores.${format}`);
  });
}

async function writeGradebook(marking, answers = {}) {
  const upload = (more) => marking.postWithCells("markbook/upload", { ...answers, ...more });
  let made;
  try {
    made = await upload();
  } catch (error) {
    if (!QUESTIONS[error.field]) throw error;
    return writeGradebook(marking, { ...answers, ...await QUESTIONS[error.field](error, marking, upload) });
  }
  const { platform, conversion, summary, content, second_content, withheld, sent } = made;
  function save() {
    [content, second_content].filter(Boolean).forEach((each, place) => {
      const file = new Blob([Uint8Array.from(atob(each), (byte) => byte.charCodeAt(0))], { type: "text/csv" });
      download(file, `grades-for-${platform.toLowerCase()}${place ? "-2" : ""}.csv`);
    });
    marking.act({ do: "uploaded", sent });
  }
  const parts = [
    table(["Your mark", `In ${platform}`], conversion.toReversed()),
    summary.map((each) => make("p", {}, each)),
  ];
  const more = await ask(`Your marks in ${platform}`, parts, {
    ...(content ? { [second_content ? "Download both files" : "Download the file"]: save } : { Close: () => {} }),
    "Convert differently": () => askForGrades(conversion, upload),
    ...(withheld > 0 && { "Replace what is there": () => ({ replace_grades: true }) }),
  });
  if (more) await writeGradebook(marking, { ...answers, ...more });
}

// Each asks for the field that the server named.
const QUESTIONS = {
  gradebook_column: async ({ choices }) => ({
    gradebook_column: await askToChoose("Which assignment are these marks for?", choices.map((name) => [name, name])),
  }),

  gradebook_score: async ({ choices }) => ({
    gradebook_score: await askToChoose(
      "Which mark becomes the grade?",
      choices.map((name) => [name, capitalized(name)]),
    ),
  }),

  scale: (_, marking) =>
    askForRubric(marking, quiet("The scorer knows only the marks that it learnt from. Your rubric may go higher.")),

  grades({ choices, error }, _, upload) {
    if (choices.length) return askForGrades(choices.map((mark) => [mark, ""]), upload, error);
    const most = gradeField();
    const content = field("The grade that your highest mark becomes", most);
    return ask("What is the assignment out of?", content, { Continue: () => tried(most.value, upload) });
  },
};

const gradeField = (value = "") => make("input", { value, required: true, autocomplete: "off" });

// A refusal leaves the question open, with all that was typed.
async function tried(grades, upload) {
  await upload({ grades }).catch((error) => {
    if (!error.field) throw error;
  });
  return { grades };
}

// `conversion` is [mark, grade] pairs, lowest first.
function askForGrades(conversion, upload, note) {
  const input = (mark, grade) => Object.assign(gradeField(grade), { ariaLabel: `The grade for ${mark}` });
  const rows = conversion.toReversed().map(([mark, grade]) => [mark, input(mark, grade)]);
  const typed = () => Object.fromEntries(rows.map(([mark, { value }]) => [mark, value]));
  const content = [note && quiet(note), table(["Your mark", "The grade"], rows)];
  return ask("Which grade does each mark become?", content, { Continue: () => tried(typed(), upload) });
}
