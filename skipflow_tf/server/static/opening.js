// From dropped files to a class, asking where a guess could give a wrong mark.

import { call, fileFrom } from "./api.js";
import { ask, askToChoose, field } from "./dialogs.js";
import { counted, make, quiet, table } from "./dom.js";
import { Marking } from "./marking.js";
import { allKeys, hasDecision, isBlank, Memory } from "./memory.js";
import { askForScale, Scale, written } from "./scale.js";

const MOST_LISTED = 8;
const QUESTIONS = {
  text_column: "Which column holds the essays?",
  file_column: "Which column of your sheet names each student’s file, or the student?",
};
const NO_ESSAYS = "No column seems to hold essays. If this is a gradebook, cancel, and drop it together with the zip of essays.";

const isSame = (one, other) => written(one).toLowerCase() === written(other).toLowerCase();

// `files` are [path, file] pairs. They join the `open` class, if one is given.
export async function openClass(scorer, files, open) {
  if (open) {
    // The class goes back in as its sheet, so there is one way of joining, which is that of `score`.
    await open.predict();
    const sheet = await fileFrom("sheet", { ...open.sheet(false), format: "csv" });
    files = [["(this class).csv", sheet], ...files];
  }
  if (files.reduce((bytes, [, file]) => bytes + file.size, 0) > scorer.max_megabytes * 2 ** 20) {
    throw new Error(`The files are over ${scorer.max_megabytes} MB, the limit. Add them a part at a time.`);
  }
  const read = await readFiles(files, open?.answers ?? {});
  if (!read.essays.length) throw new Error("The files hold no essays.");
  if (scorer.prompt_column) await askForPrompt(scorer, read);
  const marking = new Marking(scorer, read, Memory.of(read.essays, open?.memory));
  marking.answers = { text_column: read.answers.text_column };
  await takeFromSheet(marking, read);
  if (open) marking.news = newsOf(open, marking);
  marking.predict(); // The scorer reads the class while the teacher types the scale.
  if (marking.learns && !marking.stated) await askForRubric(marking);
  await marking.predict();
  return marking;
}

function newsOf(before, after) {
  const [earlier, later] = [before, after].map(({ essays }) => new Set(essays.flatMap(allKeys)));
  const added = after.essays.filter((essay) => !isBlank(essay) && !allKeys(essay).some((key) => earlier.has(key)));
  const replaced = before.essays.filter((essay) => hasDecision(essay.record) && !allKeys(essay).some((key) => later.has(key)));
  const news = `The files are added, with ${added.length ? counted(added.length, "new essay") : "no new essays"}.`;
  return replaced.length ? `${news} These have changed, so please mark them again: ${replaced.map(({ name }) => name).join("; ")}.` : news;
}

async function readFiles(files, answers) {
  const form = new FormData();
  for (const [path, file] of files) form.append("files", file, path);
  for (const [name, answer] of Object.entries(answers)) if (answer) form.append(name, answer);
  try {
    return { ...(await call("read", form)), answers };
  } catch (error) {
    if (!QUESTIONS[error.field] || !error.columns?.length) throw error;
    const { columns, examples = {}, likeliest } = error;
    const options = columns.map((column) => [column, examples[column] ? `${column}: ${examples[column]}` : column]);
    const answer = await askToChoose(QUESTIONS[error.field], options, { chosen: likeliest, note: likeliest === null && NO_ESSAYS });
    return readFiles(files, { ...answers, [error.field]: answer });
  }
}

// Only for essays whose own row names none. The answer goes into the rows, and so into the sheet.
async function askForPrompt(scorer, { columns, essays, prompt_column }) {
  const lacking = essays.filter((essay) => !essay.prompt && !isBlank(essay));
  if (!lacking.length) return;
  const prompts = [...new Set(scorer.models.map((model) => model.prompt))];
  const title = lacking.length > 1 ? `Which prompt do these ${lacking.length} essays answer?` : "Which prompt does this essay answer?";
  const note = lacking.length < essays.filter((essay) => !isBlank(essay)).length && "The others keep the prompt that their rows name.";
  const prompt = await askToChoose(title, prompts.map((name) => [name, name]), { note });
  const place = prompt_column ? columns.indexOf(prompt_column) : columns.push(scorer.prompt_column) - 1;
  for (const essay of prompt_column ? lacking : essays) essay.prompt = essay.cells[place] = prompt;
}

// A saved sheet brings its marks. Where this browser has others, either may be the later.
async function takeFromSheet(marking, { scale, traits }) {
  const { setup } = marking.memory;
  const brought = marking.essays.filter((essay) => essay.decided);
  const differences = brought.flatMap(({ name, decided, record }) => {
    const [theirs, ours] = [decided, record].map(({ marks, accepted }) => ({ ...accepted, ...marks }));
    const pairs = Object.keys(theirs).filter((trait) => trait in ours).map((trait) => [theirs[trait], ours[trait]]);
    if (decided.comment && record.comment.trim()) pairs.push([decided, record].map(({ comment }) => comment.trim()));
    return pairs.filter(([one, other]) => !isSame(one, other)).map((pair) => [name, ...pair.map(written)]);
  });
  const remedy = "These essays were marked on that scale. To start afresh, remove their marks from this browser and drop the original files.";
  for (const stated of [scale, setup.scale]) if (stated) marking.requireFit(new Scale(stated), { remedy });
  if (scale && setup.scale && scale.text !== setup.scale.text) differences.unshift(["The scale", scale.text, setup.scale.text]);
  const sheetWins = differences.length > 0 && (await askWhichIsLater(differences));

  for (const { decided, record, row } of brought) {
    const [first, last] = sheetWins ? [record, decided] : [decided, record];
    const [marks, accepted] = ["marks", "accepted"].map((part) => ({ ...first[part], ...last[part] }));
    for (const [trait, mark] of Object.entries({ ...last.accepted, ...last.marks })) if (!isSame(mark, marks[trait])) delete marks[trait];
    Object.assign(record, { marks, accepted, comment: last.comment || first.comment });
    if (Object.keys(marks).length) record.markedAt ??= 1 + row; // A sheet does not say when, so before any given here.
  }
  if (scale && (sheetWins || !setup.scale)) setup.scale = scale;
  if (traits?.length && (sheetWins || !setup.traits)) setup.traits = traits;
  marking.recall();
  marking.isKept = marking.memory.save();
}

function askWhichIsLater(differences) {
  const short = (text) => (text.length > 40 ? `${text.slice(0, 39)}…` : text);
  const listed = table(["", "The sheet", "This browser"], differences.slice(0, MOST_LISTED).map((cells) => cells.map(short)));
  const more = differences.length > MOST_LISTED && quiet(`And ${differences.length - MOST_LISTED} more.`);
  const title = `The sheet and this browser disagree in ${counted(differences.length, "place")}`;
  return ask(title, [listed, more], { "Use the sheet’s": () => true, "Keep this browser’s": () => false });
}

export function askForRubric(marking) {
  const traits = make("input", { value: marking.traits.join(", "), autocomplete: "off" });
  const marked = marking.essays.filter(marking.isMarked).length;
  const more = marking.learns && [
    field("If you give several marks to an essay, what are they for? For example: content, style", traits),
    marked > 0 && quiet("Your marks are not converted. Any that the new scale lacks are offered again, and accepted predictions are taken back."),
  ];
  function use(scale) {
    marking.requireFit(scale);
    const names = traits.value.split(",").map((name) => name.trim().toLowerCase().replace(/\s+/g, "_"));
    marking.setUp({ scale, ...(marking.learns && { traits: [...new Set(names.filter(Boolean))] }) });
  }
  const value = marking.stated?.text ?? marking.modelScales()[0];
  return askForScale({ title: "What scale do you mark on?", value, more, use });
}

export async function askForNames(marking) {
  const example = (place) => String(marking.essays.find((essay) => essay.cells[place])?.cells[place] ?? "").slice(0, 40);
  const options = marking.columns.map((column, place) => [column, `${column}: ${example(place)}`]);
  const nameColumn = await askToChoose("Which column holds the students’ names?", options, { chosen: marking.memory.setup.nameColumn });
  marking.setUp({ nameColumn });
}
