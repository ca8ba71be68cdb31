// Which class is open, and which step and essay are shown. Both are in the browser's history.

import { call } from "./api.js";
import { ClassView } from "./class_view.js";
import { ask, attempt, complain } from "./dialogs.js";
import { $, button, counted, fill, link, listed, make, onSubmit, quiet, whenReleased } from "./dom.js";
import { onDrop } from "./dropping.js";
import { EssayView } from "./essay_view.js";
import { drawHandingBack, saveSheet } from "./handing_back.js";
import { Memory } from "./memory.js";
import { askForNames, openClass, withoutAdded } from "./opening.js";
import { drawProgress } from "./progress_view.js";
import { askForRubric } from "./scale.js";
import { drawSheets, printSheets } from "./student_sheets.js";

const memory = new Memory();
let scorer, marking, classView, essayView;
let step = "start"; // Then "mark", "class" or "hand-back".
let opening = Promise.resolve(); // Files that are dropped meanwhile wait their turn.

// Moving about.

function go(to, essay) {
  document.activeElement.blur(); // A mark that is still being typed counts.
  if (to === "mark") essay ??= marking.next();
  const place = { step: to, work: essay?.work };
  if (JSON.stringify(place) !== JSON.stringify(history.state)) history.pushState(place, "");
  show(to, essay);
}

function show(to, essay) {
  document.activeElement.blur();
  const left = step === "class" && to === "class" && !essay && essayView?.essay;
  if (to === "class" && step !== "class") classView = new ClassView(marking, go);
  document.body.dataset.step = step = to;
  document.body.classList.toggle("essay-open", Boolean(essay));
  if (to === "class") essay ??= left || classView.order[0];
  essayView = essay && new EssayView(marking, essay, to === "mark" ? whileMarking(essay) : whileReviewing(essay));
  if (!essay) {
    const title = make("h2", { id: "essay-title", tabIndex: -1 }, "Every essay has a final mark");
    fill($("#essay"), title, quiet("Hand them back in step 3."));
  }
  for (const each of $("#steps").children) each.ariaCurrent = each.dataset.step === to ? "step" : null;
  draw();
  if (left) return classView.focusRow(left);
  const isList = to === "class" && !document.body.classList.contains("essay-open");
  const title = { start: "#choose", "hand-back": "#hand-back h2" }[to] ?? (isList ? "#class-title" : "#essay-title");
  scrollTo(0, 0);
  $(title).focus({ preventScroll: true });
}

function whileMarking(essay) {
  function proceed() {
    if (!marking.about(essay).is_settled) marking.skipped.add(essay);
    if (step === "mark" && essayView?.essay === essay) go("mark");
  }
  return { isBlind: true, moves: button("Skip", () => essayView.form.leave(proceed)), proceed, go };
}

function whileReviewing(essay) {
  function move(by) {
    if (step !== "class" || essayView.essay !== essay) return;
    const other = classView.beside(essay, by);
    if (!history.state?.work) return go("class", other);
    history.replaceState({ step, work: other.work }, ""); // So that Back returns to the list.
    show(step, other);
  }
  const leaving = (label, action) => button(label, () => essayView.form.leave(action));
  const moves = [
    marking.essays.length > 1 &&
    [leaving("Previous", () => move(-1)), leaving("Next", () => move(1)), leaving("To the list", () => go("class"))],
    button("Print", () => attempt("", () => printSheets(marking, [essay], $("#with-spelling").checked))),
  ];
  return { moves, proceed: () => move(1), go };
}

function showAfresh() {
  const [to, essay] = [step, marking.essays.find(({ work }) => work === essayView?.essay.work)];
  step = "start"; // Nothing that was drawn still holds.
  show(to, to === "mark" ? essay ?? marking.next() : undefined);
}

function draw() {
  if (step === "start") return drawStart();
  const { failure, notices, view } = marking;
  const rubric = JSON.stringify([view.traits, view.scales, view.scorer]);
  if (rubric !== (marking.drawnFor ??= rubric)) return ((marking.drawnFor = rubric), showAfresh());
  if (step === "mark") drawProgress(marking, go);
  if (step === "class") classView.draw(essayView.essay);
  if (step === "hand-back") drawHandingBack(marking, go);
  essayView?.refresh();

  const [scale, otherScale] = view.scales.filter(Boolean);
  fill($("#scale"), `Scale: ${scale?.text ?? "none"}`).hidden = Boolean(otherScale);
  const urgent = marking.those(({ advisories }) => advisories.includes("concern")).map((essay) => link(essay, go));
  fill($("#urgent"), "Please read first: ", listed(urgent), ". ", scorer.advisories.concern).hidden = !urgent.length;
  const undo = button("Undo", () => replaceClass("Taking the files out…", () => withoutAdded(marking)), "link");
  const close = button("Close", () => ((marking.news = null), draw()), "link");
  fill($("#news"), marking.news, " ", marking.before && undo, " ", close).hidden = !marking.news;
  $("#not-kept").hidden = marking.isKept;
  const retry = button("Try again", () => marking.sync());
  const cause = ["What you see is not up to date, but your marks are kept. ", failure?.message, " ", retry];
  fill($("#failure"), cause).hidden = !failure;
  fill($("#notices summary"), `${counted(notices.length, "note")} on reading the files`);
  fill($("#notices ul"), notices.map((notice) => make("li", {}, notice)));
  $("#notices").hidden = !notices.length;
  document.body.ariaBusy = Boolean(marking.syncing);
}

async function drawStart() {
  const stored = memory.all();
  const counts = await call("markbook/kept", { stored }).catch(() => ({}));
  const kept = Object.entries(counts).map(([name, own]) => {
    const day = new Date(stored[name]?.savedAt).toLocaleDateString(undefined, { dateStyle: "long" });
    const about = own
      ? `${counted(own.essays, "essay")}, ${own.marked} marked by you, last on ${day}`
      : "A class that is damaged, and cannot be opened";
    async function forget() {
      await ask("Remove these marks and comments from this browser?", quiet(about), {
        Remove: () => memory.forget(name),
      });
      if (marking?.name === name) closeClass();
      drawStart();
    }
    return make("li", {}, about, " ", button("Remove", () => attempt("", forget), "link"));
  });
  fill($("#kept ul"), kept);
  $("#kept").hidden = !kept.length;
}

// Opening a class.

function closeClass() {
  marking?.close();
  marking = undefined;
}

function replaceClass(status, open) {
  async function replace() {
    const opened = await open();
    const isSame = opened.name === marking?.name && step !== "start";
    document.activeElement.blur();
    if (opened.before) opened.follow(opened.before, opened.followed);
    closeClass();
    marking = Object.assign(opened, { onchange: () => whenReleased(draw), onrefusal });
    if (marking.pending.length) marking.sync();
    navigator.storage?.persist?.(); // Or a browser that is short of space may drop the marks.
    if (isSame) return showAfresh();
    step = "start";
    const to = marking.learns && marking.next() ? "mark" : "class";
    go(to, marking.essays.length === 1 && to === "class" ? marking.essays[0] : undefined);
  }
  opening = opening.then(() => attempt(status, replace));
}

function onrefusal({ do: what, student, trait, typed }, { error }) {
  if (what === "give" && essayView?.essay.work === student && essayView.form.refuse(trait, typed, error)) return;
  complain(`${marking.essays.find(({ work }) => work === student)?.name ?? "A student"}: ${error}`);
}

function take(files) {
  if (!files.length) return;
  replaceClass(`Reading ${counted(files.length, "file")}…`, async () => {
    scorer ?? await connect();
    const choices = { "Add to this class": () => marking, "Open another class": () => undefined };
    const note = quiet(
      "Late essays and a gradebook join this class. If you open another, the marks of this one stay in this browser.",
    );
    const title = `What shall be done with ${counted(files.length, "file")}?`;
    return openClass(scorer, memory, files, step === "start" ? undefined : await ask(title, note, choices));
  });
}

async function connect() {
  history.replaceState({ step }, "");
  document.body.dataset.step = step;
  fill($("#promise"), button("Connect to the server", () => attempt("Connecting…", connect)));
  scorer = await call("scorer");
  const learning = "You mark some of the essays, and the scorer learns from you and predicts the rest.";
  const needs =
    `It needs ${scorer.fewest_essays} essays or more, in English, on one task, and predicts once you have marked ${scorer.fewest_marks}.`;
  fill($("#promise"), scorer.needs_batch ? `${learning} ${needs}` : `The scorer: ${scorer.summary}.`);
  $("#synthetic").hidden = !scorer.synthetic;
  $("#paste").hidden = scorer.needs_batch; // It places each essay among the others.
  if (step === "start") show(step);
}

onDrop(take);
for (const each of document.querySelectorAll(".choose")) each.onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => {
  take([...target.files].map((file) => [file.name, file]));
  target.value = ""; // So that the same file can be chosen again.
};
onSubmit(
  $("#paste"),
  () => take([["pasted.jsonl", new Blob([JSON.stringify({ name: "Pasted essay", text: $("#pasted").value })])]]),
);
for (const each of $("#steps").children) each.onclick = () => go(each.dataset.step);
for (const each of document.querySelectorAll("[data-format]")) {
  each.onclick = () => saveSheet(marking, each.dataset.format);
}
$("#home").onclick = () => go("start");
$("#scale").onclick = () => attempt("", () => askForRubric(marking));
$("#names").onclick = () =>
  replaceClass("Reading the names…", async () => {
    const fields = { name_column: await askForNames(marking) };
    return Object.assign(await openClass(scorer, memory, [], marking, fields), { news: null });
  });

// The second click of a double click would land on whatever has taken the button's place.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button, tbody tr")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
addEventListener("keydown", (event) => {
  if (!essayView || $("dialog")) return;
  if (event.key === "Escape" && step === "class") essayView.form.leave(() => go("class"));
  else if (!event.target.closest("input, textarea, select")) essayView.form.typeAhead(event);
});
addEventListener("popstate", ({ state }) => {
  if (!marking || !state) return show("start");
  const essay = marking.essays.find(({ work }) => work === state.work);
  show(state.step, essay ?? (state.step === "mark" ? marking.next() : undefined));
});
// The same class may be open in another tab.
addEventListener("storage", ({ key }) => {
  if (key !== marking?.name) return;
  const markbook = memory.read(key)?.markbook;
  if (markbook) return marking.adopt(markbook);
  if (!marking.view.is_empty) (closeClass(), go("start"));
});
addEventListener("beforeunload", (event) => {
  document.activeElement.blur();
  if (marking && !marking.isKept) event.preventDefault();
});
addEventListener("beforeprint", () => {
  if (!marking || $("#sheets").children.length) return;
  drawSheets(marking, essayView ? [essayView.essay] : marking.those(({ is_settled }) => is_settled));
});
addEventListener("afterprint", () => fill($("#sheets")));
attempt("Connecting…", connect);
