// A scale of marks. A mark is as a person writes it, a number or a label; a score is as the scorer
// gives it, which for labels is a rank.

import { call } from "./api.js";
import { ask, askToChoose, field } from "./dialogs.js";
import { make } from "./dom.js";

const plain = (mark) => String(mark).trim().toLowerCase().replace(/[−–]/g, "-");

export const numberIn = (text) => (/^-?\d+([.,]\d+)?$/.test(plain(text)) ? Number(plain(text).replace(",", ".")) : undefined);

export const written = (mark) => (typeof mark === "number" ? String(Number(mark.toFixed(2))) : (mark ?? "–"));

export class Scale {
  // `text` is what the server reads back. Only a scale that the teacher stated has it.
  constructor({ points, labels, text }) {
    Object.assign(this, { points, labels, text, marks: labels.length ? labels : points });
  }

  // The mark that was typed or stored, or undefined. Work that was not handed in may get 0 on any scale.
  find(given) {
    const number = numberIn(given);
    const isSame = (mark) => (this.labels.length ? plain(mark) === plain(given) : Math.abs(mark - number) < 0.005);
    return this.marks.find(isSame) ?? (number === 0 ? 0 : undefined);
  }

  markOf = (score) => (score === null || score === undefined ? undefined : (this.labels[score] ?? score));

  // What marks are sorted by. Work that was not handed in comes below the lowest label.
  place = (mark) => (this.labels.length ? this.labels.indexOf(mark) : mark);

  outOf(mark) {
    if (this.labels.length) return `on the scale ${this}`;
    return mark > this.points.at(-1) ? "" : `out of ${written(this.points.at(-1))}`;
  }

  get ends() {
    return `${written(this.marks[0])} to ${written(this.marks.at(-1))}`;
  }

  toString() {
    const step = written(this.points[1] - this.points[0]);
    return step === "1" ? this.ends : `${this.ends} in steps of ${step}`;
  }
}

async function readScale(text) {
  try {
    return new Scale(await call("scale", { scale: text }));
  } catch (error) {
    if (!error.choices?.length) throw error;
    return readScale(await askToChoose("Which end of the scale is best?", error.choices.map((choice) => [choice, choice])));
  }
}

// `use` is given the scale, and may throw to refuse it. `more` goes below the scale's field.
export function askForScale({ title, value, more, use = (scale) => scale }) {
  const input = make("input", { value: value ?? "", required: true, autocomplete: "off" });
  const examples = "The lowest and the highest mark, such as 1 to 6, A-F, or 0 to 5 in steps of 0.5";
  return ask(title, [field(examples, input), more], { Continue: async () => use(await readScale(input.value)) });
}
