// From dropped files to a class, asking where a guess could give a wrong mark.

import { call, fileFrom } from "./api.js";
import { askToChoose, settle } from "./dialogs.js";
import { counted } from "./dom.js";
import { isBlank, Marking } from "./marking.js";
import { askForRubric } from "./scale.js";

const OPEN_CLASS = "(this class).csv";
const QUESTIONS = {
  text_column: "Which column holds the essays?",
  file_column: "Which column of your sheet names each student’s file, or the student?",
};
const NO_ESSAYS =
  "No column seems to hold essays. If this is a gradebook, cancel, and drop it together with the zip of essays.";

// `files` are [path, file] pairs. They join the `open` class, if one is given.
export async function openClass(scorer, memory, files, open, fields = {}) {
  const since = open?.log.length;
  if (open) {
    // The class goes back in as its sheet, so there is one way of joining, which is that of `score`.
    files = [[OPEN_CLASS, await open.postWithCells("markbook/sheet", { format: "csv" }, fileFrom)], ...files];
    fields.text_column = open.text_column;
  }
  if (files.reduce((bytes, [, file]) => bytes + file.size, 0) > scorer.max_megabytes * 2 ** 20) {
    throw new Error(`The files are over ${scorer.max_megabytes} MB, the limit. Add them a part at a time.`);
  }
  const stored = memory.all();
  const read = await settle((answers) => readFiles(files, fields, { stored, answers }));
  if (!read.essays.length) throw new Error("The files hold no essays.");
  if (scorer.prompt_column) await askForPrompts(scorer, read);

  const name = open?.name ?? read.stored[0] ?? memory.newName();
  const marking = new Marking(scorer, read, { call, memory, name });
  if (open) {
    marking.news = newsOf(open, marking);
    marking.follow(open, since);
  } else {
    const lacking = `These files lack ${counted(read.absent, "essay")} that you marked later. Add the late work too.`;
    marking.news = read.absent > 0 && lacking;
    for (const action of read.stored.flatMap((each) => stored[each].pending ?? [])) marking.note(action);
  }
  const reading = marking.sync(); // The scorer reads the class while the teacher types the scale.
  if (marking.learns && !read.markbook.scale) await askForRubric(marking);
  await reading;
  if (!marking.view) throw marking.failure;
  // Classes that were marked apart, and are now dropped together, have become one.
  if (!open && marking.isKept) { for (const other of read.stored.slice(1)) memory.forget(other); }
  return marking;
}

// The class as it was before files were added, with what has been decided since about its own essays.
export async function withoutAdded(marking) {
  const { scorer, memory, name, before } = marking;
  const earlier = new Marking(scorer, before, { call, memory, name });
  earlier.follow(marking, 0);
  await earlier.sync();
  if (!earlier.view) throw earlier.failure;
  return earlier;
}

function newsOf(before, after) {
  const [earlier, later] = [before, after].map(({ essays }) => new Set(essays.map(({ work }) => work)));
  const added = after.essays.filter((essay) => !isBlank(essay) && !earlier.has(essay.work));
  const isDecided = ({ marks, comment }) => comment || Object.values(marks).some(({ final }) => final);
  const replaced = before.those(isDecided).filter((essay) => !later.has(essay.work)).map(({ name }) => name);
  const news = `The files are added, with ${added.length ? counted(added.length, "new essay") : "no new essays"}.`;
  return replaced.length ? `${news} These have changed, so please mark them again: ${replaced.join("; ")}.` : news;
}

// `fields` gains each answer.
async function readFiles(files, fields, page) {
  const form = new FormData();
  for (const [path, file] of files) form.append("files", file, path);
  for (const [name, answer] of Object.entries(fields)) form.append(name, answer);
  form.append("page", new Blob([JSON.stringify(page)]));
  try {
    return await call("read", form);
  } catch (error) {
    if (!QUESTIONS[error.field] || !error.columns?.length) throw error;
    const { columns, examples = {}, likeliest } = error;
    const options = columns.map((column) => [column, examples[column] ? `${column}: ${examples[column]}` : column]);
    const hints = { chosen: likeliest, note: likeliest === null && NO_ESSAYS };
    fields[error.field] = await askToChoose(QUESTIONS[error.field], options, hints);
    return readFiles(files, fields, page);
  }
}

// Only for essays whose own row names none. The answer goes into the rows, and so into the sheet.
async function askForPrompts(scorer, { columns, essays, prompt_column }) {
  const written = essays.filter((essay) => !isBlank(essay));
  const lacking = written.filter((essay) => !essay.prompt);
  if (!lacking.length) return;
  const prompts = [...new Set(scorer.models.map((model) => model.prompt))];
  const cell = (essay, column) => String(essay.cells[columns.indexOf(column)] ?? "").trim();
  const naming = columns.filter((column) =>
    2 * lacking.filter((each) => prompts.includes(cell(each, column))).length > lacking.length
  );
  const ways = [
    ...naming.map((column) => [`Each essay’s own, from the column “${column}”`, (essay) => cell(essay, column)]),
    ...prompts.map((prompt) => [prompt, () => prompt]),
  ];
  const title = `Which prompt ${lacking.length > 1 ? `do these ${lacking.length} essays` : "does this essay"} answer?`;
  const note = lacking.length < written.length && "The others keep the prompt that their rows name.";
  const [, promptOf] = ways[await askToChoose(title, ways.map(([label], place) => [place, label]), { note })];
  const place = prompt_column ? columns.indexOf(prompt_column) : columns.push(scorer.prompt_column) - 1;
  for (const essay of essays.filter((each) => !each.prompt)) essay.prompt = essay.cells[place] = promptOf(essay);
}

export function askForNames({ columns, essays, markbook }) {
  const example = (place) => String(essays.find((essay) => essay.cells[place])?.cells[place] ?? "").slice(0, 40);
  const options = columns.map((column, place) => [column, `${column}: ${example(place)}`]);
  return askToChoose("Which column holds the students’ names?", options, { chosen: markbook.names });
}
