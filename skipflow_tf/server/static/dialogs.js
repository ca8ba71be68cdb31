// Questions to the teacher, and tasks that take a while.

import { $, button, fill, make, onSubmit } from "./dom.js";

class Cancelled extends Error {}

// `choices` maps each button's label to its action, and Enter takes the first. The action's result
// is the answer. If the action fails, the question stays open and says why. Where no choice
// `isUsual`, a hurried Enter cancels.
export function ask(title, content, choices, isUsual = true) {
  const error = make("p", { className: "error", role: "alert", hidden: true });
  const form = make("form");
  const dialog = make("dialog", { "aria-label": title }, form);
  return new Promise((resolve, reject) => {
    let isBusy = false;
    async function choose(action) {
      if (isBusy) return;
      isBusy = true;
      try {
        resolve(await action());
        close();
      } catch (failure) {
        if (!(failure instanceof Cancelled)) fill(error, failure.message).hidden = false;
      }
      isBusy = false;
    }
    function close() {
      dialog.close();
      dialog.remove();
      reject(new Cancelled());
    }
    const [[first, action], ...others] = Object.entries(choices);
    const buttons = [
      make("button", { className: isUsual ? "primary" : "" }, first),
      others.map(([label, other]) => button(label, () => choose(other))),
      Object.assign(button("Cancel", close), { autofocus: !isUsual }),
    ];
    fill(form, make("h2", {}, title), content, error, make("div", { className: "buttons" }, buttons));
    onSubmit(form, () => choose(action));
    dialog.oncancel = close;
    document.body.append(dialog);
    dialog.showModal();
  });
}

export const field = (label, control) => make("label", { className: "field" }, make("span", {}, label), control);

// `options` are [value, label] pairs. With none `chosen`, a hurried click chooses nothing.
export function askToChoose(title, options, { chosen, note } = {}) {
  const listed = options.map(([value, label]) => new Option(label, value, false, value === chosen));
  const select = make("select", { required: true, "aria-label": title }, new Option("Choose…", ""), listed);
  return ask(title, [note && make("p", {}, note), select], { Continue: () => select.value });
}

// Runs the task again with the teacher's answers, for as long as the server has doubts.
export async function settle(task, answers = {}) {
  try {
    return await task(answers);
  } catch (error) {
    if (!error.doubts) throw error;
    return settle(task, { ...answers, ...await askAbout(error.doubts) });
  }
}

function askAbout(doubts) {
  const [{ field: first, about, choices }] = doubts;
  if (doubts.length === 1) {
    return ask(
      "Please check",
      make("p", {}, about),
      Object.fromEntries(choices.map((label, place) => [label, () => ({ [first]: place })])),
      false,
    );
  }
  const option = (label, place) => new Option(label, place);
  const selects = doubts.map((each) =>
    make("select", { required: true }, new Option("Choose…", ""), each.choices.map(option))
  );
  const takeAll = (place) => () => selects.forEach((each) => (each.selectedIndex = place < 0 ? each.length - 1 : 1));
  const content = [
    make(
      "p",
      {},
      "For all of them, take ",
      button("the first choice", takeAll(0), "link"),
      " or ",
      button("the last", takeAll(-1), "link"),
      ".",
    ),
    doubts.map((each, place) => field(each.about, selects[place])),
  ];
  const answers = () => Object.fromEntries(doubts.map((each, place) => [each.field, Number(selects[place].value)]));
  return ask(`Please settle these ${doubts.length} doubts`, content, { Continue: answers });
}

export function complain(message) {
  fill($("#error"), message, " ", button("Close", () => ($("#error").hidden = true))).hidden = false;
}

const running = [];

// Shows `status` while the task runs, and the cause if it fails.
export async function attempt(status, task) {
  const showStatus = () => (fill($("#status"), running.at(-1)).hidden = !running.at(-1));
  $("#error").hidden = true;
  running.push(status);
  showStatus();
  try {
    await task();
  } catch (error) {
    if (!(error instanceof Cancelled)) complain(error.message);
  }
  running.splice(running.indexOf(status), 1);
  showStatus();
}
