// Which class is open, and which step and essay are shown. Both are in the browser's history.

import { call } from "./api.js";
import { ClassView } from "./class_view.js";
import { ask, attempt } from "./dialogs.js";
import { $, button, counted, fill, make, onSubmit, quiet } from "./dom.js";
import { onDrop } from "./dropping.js";
import { EssayView } from "./essay_view.js";
import { drawHandingBack, saveSheet } from "./handing_back.js";
import { Memory } from "./memory.js";
import { askForNames, askForRubric, openClass } from "./opening.js";
import { drawProgress } from "./progress_view.js";
import { drawSheets } from "./student_sheets.js";

let scorer, marking, classView, essayView;
let step = "start"; // Then "mark", "class" or "hand-back".
let opening = Promise.resolve(); // Files that are dropped meanwhile wait their turn.

// Moving about.

function go(to, essay = to === "mark" ? marking.next() : undefined) {
  const place = { step: to, key: essay?.keys[0] };
  if (JSON.stringify(place) !== JSON.stringify(history.state)) history.pushState(place, "");
  show(to, essay);
}

function show(to, essay) {
  document.activeElement.blur(); // A mark that is still being typed counts.
  const left = step === "class" && to === "class" && !essay && essayView?.essay;
  if (to === "class" && step !== "class") classView = new ClassView(marking, go);
  document.body.dataset.step = step = to;
  document.body.classList.toggle("essay-open", Boolean(essay));
  if (to === "class") essay ??= left || classView.order[0];
  essayView = essay && new EssayView(marking, essay, to === "mark" ? whileMarking(essay) : whileReviewing(essay));
  if (!essay) fill($("#essay"), make("h2", { id: "essay-title", tabIndex: -1 }, "Every essay has a final mark"), quiet("Hand them back in step 3."));
  for (const each of $("#steps").children) each.ariaCurrent = each.dataset.step === to ? "step" : null;
  draw();
  if (left) return classView.focusRow(left);
  const isList = to === "class" && !document.body.classList.contains("essay-open");
  const title = $({ start: "#choose", "hand-back": "#hand-back h2" }[to] ?? (isList ? "#class-title" : "#essay-title"));
  scrollTo(0, 0);
  title.focus({ preventScroll: true });
}

function whileMarking(essay) {
  const proceed = () =>
    attempt("Choosing the next essay…", async () => {
      if (!marking.isSettled(essay)) marking.skipped.add(essay);
      await marking.predict();
      if (step === "mark" && essayView?.essay === essay) go("mark");
    });
  return { isBlind: true, moves: button("Skip", proceed), proceed, go };
}

function whileReviewing(essay) {
  const move = (by) => () => {
    const other = classView.beside(essay, by);
    if (!history.state?.key) return go("class", other);
    history.replaceState({ step, key: other.keys[0] }, ""); // So that Back returns to the list.
    show(step, other);
  };
  const moves = [
    marking.essays.length > 1 && [button("Previous", move(-1)), button("Next", move(1)), button("To the list", () => go("class"))],
    button("Print", () => print()),
  ];
  return { moves, proceed: move(1), go };
}

function draw() {
  if (step === "start") return drawStart();
  if (step === "mark") drawProgress(marking, go);
  if (step === "class") classView.draw(essayView.essay);
  if (step === "hand-back") drawHandingBack(marking, go);
  essayView?.refresh();

  const { failure, notices } = marking;
  const [scale, otherScale] = marking.stated ? [marking.stated] : marking.modelScales();
  fill($("#scale"), `Scale: ${scale?.ends}`).hidden = Boolean(!scale || otherScale);
  fill($("#news"), marking.news, " ", button("Close", () => ((marking.news = null), draw()), "link")).hidden = !marking.news;
  $("#not-kept").hidden = marking.isKept;
  const retry = failure && failure.status !== 400 && button("Try again", () => marking.predict());
  fill($("#failure"), "The predictions are not up to date, but your marks are kept. ", failure?.message, " ", retry).hidden = !failure;
  fill($("#notices summary"), `${counted(notices.length, "note")} on reading the files`);
  fill($("#notices ul"), notices.map((notice) => make("li", {}, notice)));
  $("#notices").hidden = !notices.length;
  document.body.ariaBusy = Boolean(marking.predicting);
}

function drawStart() {
  const kept = Memory.all().map((memory) => {
    const marked = memory.records.filter((record) => Object.keys(record.marks).length).length;
    const day = new Date(memory.savedAt).toLocaleDateString(undefined, { day: "numeric", month: "long", year: "numeric" });
    const name = `${counted(memory.members.length, "essay")}, ${marked} marked by you, last on ${day}`;
    const forget = async () => {
      await ask("Remove these marks and comments from this browser?", quiet(name), { Remove: () => memory.forget() });
      if (marking?.memory.id === memory.id) marking = undefined;
      drawStart();
    };
    return make("li", {}, name, " ", button("Remove", () => attempt("", forget), "link"));
  });
  fill($("#kept ul"), kept);
  $("#kept").hidden = !kept.length;
}

// Opening a class.

function take(files) {
  if (!scorer || !files.length) return;
  const open = async () => {
    const choices = { "Add to this class": () => marking, "Open another class": () => undefined };
    const note = quiet("Late essays and a gradebook join this class. If you open another, the marks of this one stay in this browser.");
    const joining = step === "start" ? undefined : await ask(`What shall be done with ${counted(files.length, "file")}?`, note, choices);
    const opened = await openClass(scorer, files, joining);
    if (marking) marking.onchange = () => {};
    marking = Object.assign(opened, { onchange: draw });
    const to = joining ? step : marking.learns && marking.next() ? "mark" : "class";
    step = "start"; // Nothing that was drawn is of this class.
    go(to, marking.essays.length === 1 && to === "class" ? marking.essays[0] : undefined);
  };
  opening = opening.then(() => attempt(`Reading ${counted(files.length, "file")}…`, open));
}

async function connect() {
  scorer = await call("scorer");
  const needs = `It needs ${scorer.fewest_essays} essays or more, in English, on one task, and predicts once you have marked ${scorer.fewest_marks}.`;
  fill($("#promise"), scorer.needs_batch ? `You mark some of the essays, and the scorer learns from you and predicts the rest. ${needs}` : `The scorer: ${scorer.summary}.`);
  $("#synthetic").hidden = !scorer.synthetic;
  $("#paste").hidden = scorer.needs_batch; // It places each essay among the others.
  history.replaceState({ step }, "");
  show(step);
}

onDrop(take);
for (const each of document.querySelectorAll(".choose")) each.onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => {
  take([...target.files].map((file) => [file.name, file]));
  target.value = ""; // So that the same file can be chosen again.
};
onSubmit($("#paste"), () => take([["pasted.jsonl", new Blob([JSON.stringify({ name: "Pasted essay", text: $("#pasted").value })])]]));
for (const each of $("#steps").children) each.onclick = () => go(each.dataset.step);
for (const each of document.querySelectorAll("[data-format]")) each.onclick = () => saveSheet(marking, each.dataset.format);
$("#home").onclick = () => go("start");
for (const [id, askFor] of [["#scale", askForRubric], ["#names", askForNames]]) {
  $(id).onclick = () =>
    attempt("", async () => {
      await askFor(marking);
      const [to, essay] = [step, essayView?.essay];
      step = "start";
      show(to, to === "mark" ? essay : undefined);
    });
}
$("#essay").onkeydown = ({ key }) => void (key === "Escape" && step === "class" && go("class"));

window.onpopstate = ({ state }) => {
  if (!marking || !state) return show("start");
  show(state.step, marking.essays.find((essay) => essay.keys[0] === state.key) ?? (state.step === "mark" ? marking.next() : undefined));
};
// The same class may be open in another tab.
window.onstorage = ({ key, newValue }) => {
  if (key !== marking?.memory.id) return;
  Object.assign(marking.memory, JSON.parse(newValue) ?? { records: [] });
  marking.recall();
  marking.predict();
};
window.onbeforeunload = (event) => {
  document.activeElement.blur();
  if (marking && !marking.isKept) event.preventDefault();
};
window.onbeforeprint = () => {
  if (marking && !$("#sheets").children.length) drawSheets(marking, essayView ? [essayView.essay] : marking.essays.filter(marking.isSettled));
};
window.onafterprint = () => fill($("#sheets"));
attempt("Connecting…", connect);
