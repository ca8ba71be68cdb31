// One essay, with the teacher's marks and comment. While the teacher marks, its prediction is hidden.

import { call } from "./api.js";
import { $, button, capitalized, fill, link, listed, make, quiet } from "./dom.js";
import { annotated, explanationOf } from "./explanation.js";
import { MarkForm } from "./mark_form.js";
import { isBlank } from "./marking.js";

const WHOSE = { given: "your mark", group: "the group’s mark", accepted: "accepted", predicted: "predicted" };

export const textOf = (essay) => make("p", { className: "text", dir: "auto" }, essay.shown ?? essay.text);

export class EssayView {
  // `moves` are the buttons beside the name, and `proceed` opens the essay after this one.
  constructor(marking, essay, { isBlind, moves, proceed, go }) {
    Object.assign(this, { marking, essay, isBlind, go });
    this.cautions = make("ul", { className: "caution" });
    this.predictions = make("div", { className: "standing" });
    this.comparison = make("div", { className: "comparison" });
    this.text = make("div", {}, !isBlank(essay) && textOf(essay));
    this.explained = make("div");
    const summary = make("summary", {}, "What the prediction rests on");
    this.explanation = make("details", { id: "explanation", ontoggle: () => this.explain() }, summary, this.explained);
    this.form = new MarkForm(marking, essay, proceed);

    const prompt = marking.scorer.prompt_column && make("small", {}, ` Prompt ${essay.prompt || "unknown"}`);
    const title = make("h2", { id: "essay-title", tabIndex: -1, dir: "auto" }, essay.name);
    const nav = make("nav", { "aria-label": "Essays" }, moves);
    const heading = make("div", { className: "bar heading" }, make("div", {}, title, prompt), nav);
    const parts = [this.predictions, this.cautions, this.explanation, this.text, this.comparison, this.form.element];
    fill($("#essay"), heading, parts);
    this.refresh();
    if (!isBlind && !isBlank(essay)) this.annotate();
  }

  refresh() {
    const { marking, essay } = this;
    const about = marking.about(essay);
    this.form.refresh();
    const reasons = this.reasonsToCheck(about).map((reason) => make("li", {}, reason));
    fill(this.cautions, reasons).hidden = !reasons.length;
    this.explanation.hidden = this.isBlind || Object.values(about.marks).some(({ predicted }) => !predicted);
    if (this.isBlind) return;
    const hadFocus = this.predictions.contains(document.activeElement);
    fill(this.predictions, Object.entries(about.marks).map((each) => this.standing(...each)), this.acceptance(about));
    if (hadFocus) this.form.next.focus({ preventScroll: true });
    if (about.second_look) fill(this.comparison, this.neighbours(about.second_look));
    this.explain();
  }

  reasonsToCheck({ advisories, copies, marks, second_look }) {
    const { marking, essay } = this;
    const others = listed(marking.at(copies).map((other) => link(other, this.go)));
    const words = (name) =>
      name === "copy"
        ? ["This is nearly the same as the essay of ", others, "."]
        : marking.scorer.advisories[name] ?? capitalized(name);
    const [platform, grade, comment] = essay.platform ?? [];
    const look = !this.isBlind && second_look;
    return [
      ...advisories.map(words),
      ...Object.values(marks).map(({ caution }) => caution),
      look &&
      `This mark${look.trait && ` for ${capitalized(look.trait)}`} is ${
        look.is_high ? "higher" : "lower"
      } than your others suggest. Compare it with the essays below. You may well be right.`,
      grade && `${platform} already has the grade ${grade}.`,
      comment && `${platform} already has the comment “${comment}”`,
    ].filter(Boolean);
  }

  neighbours({ trait, beside }) {
    return this.marking.at(beside).map((other) => {
      const mark = this.marking.about(other).marks[trait].final;
      return make("section", {}, make("h3", {}, `You gave ${mark} to `, link(other, this.go)), textOf(other));
    });
  }

  standing(trait, mark) {
    const { final, source, predicted, range: [low, high], chance } = mark;
    if (!final && !predicted) return null;
    const times = Math.min(Math.round(10 * chance), 9);
    const range = low === high ? low : `${low} to ${high}`;
    const likely = chance !== null && `About ${times} time${times === 1 ? "" : "s"} in 10, you would give ${range}.`;
    const other = predicted && predicted !== final &&
      `The scorer ${this.marking.learns ? "now " : ""}predicts ${predicted}.`;
    const heading = [make("b", {}, capitalized(trait || WHOSE[source])), " ", this.marking.scaleOf(mark)?.out_of];
    const note = [trait && `${capitalized(WHOSE[source])}. `, final ? other : likely];
    return make(
      "div",
      { className: "score" },
      make("strong", { className: `mark ${source}` }, final || predicted),
      make("p", {}, make("span", {}, heading), make("small", {}, note)),
    );
  }

  acceptance({ offer, marks }) {
    const accept = (marks) => () => this.marking.act({ do: "accept", student: this.essay.work, marks });
    const isAccepted = Object.values(marks).some(({ source }) => source === "accepted");
    const buttons = [
      offer && button("Accept the prediction", accept(offer)),
      isAccepted && button("Take back", accept({})),
    ];
    return make("div", { className: "buttons" }, buttons);
  }

  // Until this arrives, or if it never does, the essay is there to read as plain text.
  async annotate() {
    const annotation = await annotationOf(this.marking, this.essay).catch(() => null);
    if (annotation) fill(this.text, annotated(annotation));
  }

  // This takes seconds after each change of the marks, so it waits to be opened.
  async explain() {
    const { marking, essay, explained } = this;
    const state = () => JSON.stringify([marking.view.scorer, marking.learns && marking.view.marks, marking.encoder]);
    if (!this.explanation.open || this.isExplaining || this.explainedFor === state()) return;
    this.isExplaining = true;
    fill(explained, quiet("Working it out…"));
    await marking.sync(); // The server may have been restarted with another scorer.
    this.explainedFor = state();
    const { traits, failure } = await call("explain", marking.request(essay)).catch((failure) => ({ failure }));
    this.isExplaining = false;
    if (failure) {
      const again = button("Try again", () => ((this.explainedFor = null), this.explain()), "link");
      return fill(explained, quiet(`There is no explanation. ${failure.message} `, again));
    }
    const shown = make("div");
    const draw = (own) => fill(shown, explanationOf(own, marking.labelsOf(essay, own.trait)));
    const options = traits.map((each, index) => new Option(capitalized(each.trait ?? "score"), index));
    const choice = make("select", { onchange: () => draw(traits[choice.value]) }, options);
    fill(explained, traits.length > 1 && make("p", {}, make("label", {}, "Explain ", choice)), shown);
    if (traits.length) draw(traits[0]);
    this.explain();
  }
}

export async function annotationOf({ scorer }, essay) {
  const body = { texts: [essay.text], prompts: scorer.prompt_column && [essay.prompt] };
  return (essay.annotation ??= await call("annotate", body));
}
