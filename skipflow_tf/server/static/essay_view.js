// One essay, with the teacher's marks and comment. While the teacher marks, its prediction is hidden.

import { call } from "./api.js";
import { sourceOf } from "./class_view.js";
import { $, button, capitalized, fill, make, onSubmit, quiet } from "./dom.js";
import { annotated, explanationOf } from "./explanation.js";
import { isBlank } from "./memory.js";
import { written } from "./scale.js";

const MOST_BUTTONS = 13;

export class EssayView {
  // `moves` are the buttons beside the name, and `proceed` opens the essay after this one.
  constructor(marking, essay, { isBlind, moves, proceed, go }) {
    Object.assign(this, { marking, essay, isBlind, go });
    this.cautions = make("ul", { className: "caution" });
    this.predictions = make("div", { className: "standing" });
    this.text = make("div", {}, !isBlank(essay) && make("p", { className: "text", dir: "auto" }, essay.shown ?? essay.text));
    this.explanation = make("details", { id: "explanation", ontoggle: () => this.explain() });
    this.fields = marking.traitsOf(essay).map((trait) => this.markField(trait));
    this.comment = make("textarea", {
      rows: 2, dir: "auto", placeholder: "A comment for the student", "aria-label": "A comment for the student",
      oninput: () => marking.comment(essay, this.comment.value),
    });
    this.next = make("button", { className: "primary" }, "Next essay");
    const form = make("form", { id: "marks" }, this.fields.map(({ row }) => row), make("div", { className: "last" }, this.comment, this.next));
    onSubmit(form, proceed);

    const prompt = marking.scorer.prompt_column && make("small", {}, ` Prompt ${essay.prompt || "unknown"}`);
    const title = make("h2", { id: "essay-title", tabIndex: -1, dir: "auto", onkeydown: (event) => this.typeAhead(event) }, essay.name);
    const heading = make("div", { className: "bar heading" }, make("div", {}, title, prompt), make("nav", { "aria-label": "Essays" }, moves));
    fill($("#essay"), heading, this.predictions, this.cautions, this.explanation, this.text, form);
    this.refresh();
    if (!isBlind && !isBlank(essay)) this.annotate();
  }

  // A mark can be typed as soon as the essay opens.
  typeAhead({ key, ctrlKey, metaKey, altKey }) {
    if (!/^[\p{L}\p{N}]$/u.test(key) || ctrlKey || metaKey || altKey) return;
    this.fields[0].input.focus();
    this.fields[0].input.select();
  }

  markField(trait) {
    const { marking, essay } = this;
    const scale = marking.scale(essay, trait);
    const input = make("input", { autocomplete: "off", inputMode: scale?.labels.length ? "text" : "decimal", enterKeyHint: "next" });
    const give = (mark) => {
      input.setCustomValidity("");
      input.value = mark === undefined ? "" : written(mark);
      marking.give(essay, trait, mark);
    };
    input.oninput = () => input.setCustomValidity("");
    input.onchange = () => {
      const mark = marking.markFor(essay, trait, input.value);
      if (mark !== undefined || !input.value.trim()) return give(mark);
      input.setCustomValidity(scale ? `“${input.value}” is not a mark on the scale ${scale}.` : "Write the mark as a number.");
      input.reportValidity();
    };
    input.onkeydown = (event) => {
      const following = this.fields[this.fields.findIndex((each) => each.input === input) + 1];
      if (event.key !== "Enter" || !following) return;
      event.preventDefault();
      following.input.focus();
    };
    // The buttons are for a finger or a mouse. By keyboard, the mark is typed.
    const marks = scale && scale.marks.length <= MOST_BUTTONS ? scale.marks : [];
    const choices = (scale && !scale.marks.includes(0) && isBlank(essay) ? [0, ...marks] : marks).map((mark) => {
      const onclick = () => give(mark === marking.given(essay, trait) ? undefined : mark);
      return { mark, element: make("button", { type: "button", tabIndex: -1, onclick }, written(mark)) };
    });
    const label = make("label", {}, make("b", {}, trait ? capitalized(trait) : "Your mark"), input);
    input.ariaLabel = trait ? `Your mark for ${trait.replaceAll("_", " ")}` : "Your mark";
    const hint = scale && !marks.length && make("small", {}, String(scale));
    const row = make("div", { className: "marking" }, label, make("span", { className: "points" }, choices.map(({ element }) => element), hint));
    return { trait, input, choices, row };
  }

  // Leaves alone whatever is being typed.
  refresh() {
    const { marking, essay } = this;
    for (const { trait, input, choices } of this.fields) {
      const given = marking.given(essay, trait);
      if (input !== document.activeElement && input.validity.valid) input.value = given === undefined ? "" : written(given);
      for (const { mark, element } of choices) element.ariaPressed = mark === given;
    }
    if (this.comment !== document.activeElement) this.comment.value = essay.record.comment;
    fill(this.cautions, this.reasonsToCheck().map((reason) => make("li", {}, reason))).hidden = !this.cautions.children.length;
    this.explanation.hidden = this.isBlind || marking.traitsOf(essay).some((trait) => marking.predicted(essay, trait) === undefined);
    if (this.isBlind) return;
    const hadFocus = this.predictions.contains(document.activeElement);
    fill(this.predictions, marking.traitsOf(essay).map((trait) => this.standing(trait)), this.acceptance());
    if (hadFocus) (this.predictions.querySelector("button") ?? this.next).focus({ preventScroll: true });
    this.explain();
  }

  reasonsToCheck() {
    const { marking, essay } = this;
    const other = marking.copyOf(essay);
    const words = (name) =>
      name === "copy"
        ? ["This is nearly the same as the essay of ", button(other.name, () => this.go("class", other), "link"), "."]
        : (marking.scorer.advisories[name] ?? capitalized(name));
    const offScale = marking.traits.filter((trait) => trait in essay.record.marks && marking.given(essay, trait) === undefined);
    return [
      ...marking.advisories(essay).map(words),
      ...offScale.map((trait) => `Your earlier mark, ${written(essay.record.marks[trait])}, is not on this scale.`),
    ];
  }

  standing(trait) {
    const { marking, essay } = this;
    const [predicted, low, high] = ["score", "low", "high"].map((name) => marking.predicted(essay, trait, name));
    const [mark, source] = [marking.final(essay, trait) ?? predicted, sourceOf(marking, essay, trait)];
    if (mark === undefined) return null;
    const whose = { given: "your mark", accepted: "accepted", predicted: "predicted" }[source];
    const range = low === high ? written(low) : `${written(low)} to ${written(high)}`;
    const likely = trait ? `Probably ${range}.` : `About nine times in ten, the mark would be ${range}.`;
    const other = predicted !== undefined && predicted !== mark && `The scorer ${marking.learns ? "now " : ""}predicts ${written(predicted)}.`;
    return make(
      "div",
      { className: "score" },
      make("strong", { className: `mark ${source}` }, written(mark)),
      make(
        "p",
        {},
        make("span", {}, make("b", {}, capitalized(trait || whose)), " ", marking.scale(essay, trait)?.outOf(mark)),
        make("small", {}, trait && `${capitalized(whose)}. `, source === "predicted" ? likely : other),
      ),
    );
  }

  acceptance() {
    const { marking, essay } = this;
    const buttons = [
      marking.canAccept(essay) && button("Accept the prediction", () => marking.accept([essay])),
      marking.isSettled(essay) && !marking.isMarked(essay) && button("Take back", () => marking.unaccept([essay])),
    ];
    return make("div", { className: "buttons" }, buttons);
  }

  // Until this arrives, or if it never does, the essay is there to read as plain text.
  async annotate() {
    const { marking, essay } = this;
    const body = { texts: [essay.text], prompts: marking.scorer.prompt_column && [essay.prompt] };
    essay.annotation ??= await call("annotate", body).catch(() => undefined);
    if (essay.annotation && !this.isShaded) fill(this.text, annotated(essay.annotation));
  }

  // This takes seconds after each change of the marks, so it waits to be opened.
  async explain() {
    const { marking, essay, explanation } = this;
    const summary = explanation.querySelector("summary") ?? explanation.appendChild(make("summary", {}, "What the prediction rests on"));
    const { state } = marking;
    if (!explanation.open || this.explainedFor === state) return;
    const show = (...children) => {
      while (summary.nextSibling) summary.nextSibling.remove();
      explanation.append(make("div", {}, children));
    };
    this.explainedFor = state;
    show(quiet("Working it out…"));
    const body = marking.learns ? { ...marking.request(), row: essay.row } : marking.request([essay]);
    const { traits, failure, ...annotation } = await call("explain", body).catch((failure) => ({ failure }));
    if (this.explainedFor !== state) return;
    if (failure) return show(quiet(`There is no explanation. ${failure.message}`));
    const shown = make("div");
    const draw = (index) => {
      fill(shown, explanationOf(traits[index], marking.scale(essay, traits[index].trait ?? "")));
      fill(this.text, annotated(annotation, traits[index].passages));
      this.isShaded = true;
    };
    const options = traits.map((each, index) => new Option(capitalized(each.trait ?? "score"), index));
    const choice = make("select", { onchange: () => draw(choice.value) }, options);
    show(traits.length > 1 && make("p", {}, make("label", {}, "Explain ", choice)), shown);
    draw(0);
  }
}
