// From files or a pasted essay to a scored class.

import { askForAnchors } from "./anchors.js";
import { call, download, useToken } from "./api.js";
import { ClassView } from "./class_view.js";
import { $, counted, onSubmit } from "./dom.js";
import { onDrop } from "./dropping.js";
import { Marks } from "./marks.js";

const ESSAYS_A_REQUEST = 512; // As `score` takes them, since one advisory looks at a whole batch.
const QUESTIONS = {
  text_column: "Which column holds the essays?",
  file_column: "Which column of your sheet names each student’s file, or the student?",
};
let scorer, marks, isBusy;

// Runs one task at a time, and shows its failure.
async function attempt(status, task) {
  if (isBusy) return;
  isBusy = true;
  $("#error").hidden = true;
  showProgress(status);
  try {
    await task();
  } catch (error) {
    $("#error").textContent = error.message;
    $("#error").hidden = false;
    $("#error").scrollIntoView({ block: "nearest" });
  }
  showProgress("");
  isBusy = false;
}

function showProgress(status, share) {
  $("#status").textContent = status;
  $("#progress").hidden = !status;
  if (share === undefined) $("#progress").removeAttribute("value");
  else $("#progress").value = share;
}

async function connect() {
  try {
    scorer = await call("scorer");
  } catch (error) {
    if (error.status !== 401) throw error;
    $("#sign-in").hidden = false;
    $("#token").focus();
    if ($("#token").value) throw new Error("That is not the token.");
    return;
  }
  const prompts = [...new Set(scorer.models.map((model) => model.prompt))];
  $("#prompt").append(new Option(`As the sheet’s column “${scorer.prompt_column}” says`, ""));
  $("#prompt").append(...prompts.map((prompt) => new Option(prompt)));
  $("#about").textContent = scorer.summary;
  $("#synthetic").hidden = !scorer.synthetic;
  $("#prompt-choice").hidden = !scorer.prompt_column;
  $("#scale-choice").hidden = !scorer.needs_batch;
  $("#paste").hidden = scorer.needs_batch; // It places each essay among the others.
  $("#sign-in").hidden = true;
  $("#input").hidden = false;
}

const mayReplace = () => !marks || marks.isSaved || confirm("You have not downloaded the scores that you gave. Drop them?");

function readFiles(files, answers = {}) {
  if (!scorer || !files.length || !mayReplace()) return;
  attempt(`Reading ${counted(files.length, "file")}…`, async () => {
    if (scorer.needs_batch && !$("#scale").value.trim()) throw missing("#scale", "Write your scale first.");
    if (files.reduce((bytes, [, file]) => bytes + file.size, 0) > scorer.max_megabytes * 2 ** 20) {
      throw new Error(`The files are over ${scorer.max_megabytes} MB, the limit. Send them in parts.`);
    }
    const form = new FormData();
    for (const [path, file] of files) form.append("files", file, path);
    for (const [field, column] of Object.entries(answers)) form.append(field, column);
    $("#column-choice").hidden = true;
    try {
      await begin(await call("read", form));
    } catch (error) {
      if (!error.columns) throw error;
      const { field, columns } = error;
      $("#column-choice label").textContent = QUESTIONS[field];
      // Nothing is chosen at first, so that a hurried click cannot score the wrong text.
      $("#column").replaceChildren(new Option("Choose a column", ""), ...columns.map((column) => new Option(column, column)));
      onSubmit($("#column-choice"), () => readFiles(files, { ...answers, [field]: $("#column").value }));
      $("#column-choice").hidden = false;
      $("#column").focus();
    }
  });
}

function missing(field, message) {
  $("#input").open = true;
  $(field).focus();
  return new Error(message);
}

async function begin(table) {
  if (!table.essays.length) throw new Error("The files hold no essays.");
  for (const essay of table.essays) essay.prompt = $("#prompt").value || essay.prompt;
  if (scorer.prompt_column && !table.essays.some((essay) => essay.prompt)) throw missing("#prompt", "Choose the prompt first.");
  const next = new Marks(scorer, table);
  if (!scorer.needs_batch) return score(next);

  showProgress("Choosing the essays for you to score…");
  next.batch = { scale: $("#scale").value.trim() };
  const { rows, scale } = await call("anchors", next.request(next.essays));
  next.batchScale = scale;
  marks = next;
  $("#results").hidden = true;
  $("#input").open = false;
  askForAnchors(next, rows, (anchors) => {
    next.batch.anchors = anchors;
    attempt("Scoring…", () => score(next));
  });
}

async function score(next) {
  const { essays } = next;
  const size = next.batch ? essays.length : ESSAYS_A_REQUEST;
  for (let done = 0; done < essays.length; done += size) {
    showProgress(`Scoring ${counted(essays.length, "essay")}…`, done ? done / essays.length : undefined);
    const part = essays.slice(done, done + size);
    const { scores, notices = [] } = await call("score", next.request(part));
    next.cautions = notices;
    part.forEach((essay, index) => (essay.scores = scores[index]));
  }
  marks = next;
  new ClassView(marks);
  $("#anchors").hidden = true;
  $("#results").hidden = false;
  $("#input").open = false;
  $("#input summary").textContent = "Score other essays";
  $(essays.length > 1 ? "#class-title" : "#essay-title").focus();
}

onDrop(readFiles);
$("#choose").onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => {
  readFiles([...target.files].map((file) => [file.name, file]));
  target.value = ""; // So that the same file can be chosen again.
};
onSubmit($("#paste"), () => {
  const text = $("#pasted").value;
  const table = { columns: ["text"], essays: [{ name: "Pasted essay", text, cells: [text] }] };
  if (mayReplace()) attempt("Scoring…", () => begin(table));
});
onSubmit($("#sign-in"), () => {
  useToken($("#token").value);
  attempt("Connecting…", connect);
});
for (const button of document.querySelectorAll("[data-format]")) {
  const { format } = button.dataset;
  button.onclick = () =>
    attempt("Writing the sheet…", async () => {
      await download("sheet", marks.sheet(format), `scores.${format}`);
      marks.isSaved = true;
    });
}
window.onbeforeunload = (event) => {
  if (marks && !marks.isSaved) event.preventDefault();
};
attempt("Connecting…", connect);
