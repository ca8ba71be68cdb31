// Questions to the teacher, and tasks that take a while.

import { $, button, fill, make, onSubmit } from "./dom.js";

class Cancelled extends Error {}

// `choices` maps each button's label to its action, and Enter takes the first. The action's result
// is the answer. If the action fails, the question stays open and says why.
export function ask(title, content, choices) {
  const error = make("p", { className: "error", role: "alert", hidden: true });
  const form = make("form");
  const dialog = make("dialog", { "aria-label": title }, form);
  return new Promise((resolve, reject) => {
    async function choose(action) {
      try {
        resolve(await action());
        close();
      } catch (failure) {
        if (!(failure instanceof Cancelled)) fill(error, failure.message).hidden = false;
      }
    }
    function close() {
      dialog.close();
      dialog.remove();
      reject(new Cancelled());
    }
    const [[first, action], ...others] = Object.entries(choices);
    const buttons = [
      make("button", { className: "primary" }, first),
      others.map(([label, other]) => button(label, () => choose(other))),
      button("Cancel", close),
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
    if (!(error instanceof Cancelled)) fill($("#error"), error.message, " ", button("Close", () => ($("#error").hidden = true))).hidden = false;
  }
  running.splice(running.indexOf(status), 1);
  showStatus();
}
