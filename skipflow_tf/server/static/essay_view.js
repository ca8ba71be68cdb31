// One essay: its scores, the teacher's, why to review it, and what the score rests on.

import { call } from "./api.js";
import { $, capitalized, make } from "./dom.js";
import { explanationOf } from "./explanation.js";
import { scoreChooser, scoreName } from "./marks.js";

export class EssayView {
  constructor(marks, classView) {
    Object.assign(this, { marks, classView });
    $("#essay").onkeydown = (event) => {
      if (event.key === "Escape") classView.returnFocus();
    };
  }

  show(essay) {
    const { marks, classView } = this;
    const button = (label, onclick) => make("button", { onclick }, label);
    const moves = marks.essays.length > 1 && [
      button("Previous", () => classView.open(-1)),
      button("Next", () => classView.open(1)),
      button("To the list", () => classView.returnFocus()),
    ];
    const title = make("h2", { id: "essay-title", tabIndex: -1, dir: "auto" }, essay.name);
    const words = (name) => marks.scorer.advisories[name] ?? capitalized(name);
    const advisories = marks.advisories(essay).map((name) => make("li", {}, words(name)));
    const explanation = make("div", { id: "explanation" }, make("p", { className: "text", dir: "auto" }, essay.shown ?? essay.text));
    $("#essay").replaceChildren(
      make("div", { className: "bar" }, title, make("nav", { "aria-label": "Essays" }, moves)),
      advisories.length ? make("ul", { className: "caution" }, advisories) : "",
      ...marks.traits.map((trait) => this.scoreLine(essay, trait)),
      explanation,
    );
    if (marks.traits.some((trait) => marks.given(essay, trait) !== null)) this.explain(essay, explanation);
  }

  scoreLine(essay, trait) {
    const { marks } = this;
    const scale = marks.scale(essay, trait);
    if (!scale) return "";
    const [score, low, high] = ["score", "low", "high"].map((name) => scoreName(scale, marks.given(essay, trait, name)));
    const onchange = (event) => {
      marks.setTeachersScore(essay, trait, event.target.value);
      this.classView.draw();
    };
    const label = trait ? `Your score for ${trait}` : "Your score";
    const interval = `About nine times in ten, a rater would give ${low === high ? low : `${low} to ${high}`}.`;
    return make(
      "div",
      { className: "score" },
      make("strong", {}, score),
      make("p", {}, make("b", {}, capitalized(trait ?? "the scorer’s score")), make("small", {}, low === "–" ? "" : interval)),
      make("label", {}, "Your score", scoreChooser(scale, essay.teacher.get(trait), { onchange, "aria-label": label })),
    );
  }

  async explain(essay, place) {
    const { marks } = this;
    const body = marks.batch ? { ...marks.request(marks.essays), row: essay.row } : marks.request([essay]);
    const waiting = make("p", { className: "quiet" }, "Working out what the score rests on…");
    place.prepend(waiting);
    try {
      essay.explanations ??= (await call("explain", body)).traits;
    } catch (error) {
      waiting.textContent = `There is no explanation: ${error.message}`;
      return;
    }
    const { explanations } = essay;
    const shown = make("div");
    const draw = (index) => shown.replaceChildren(...explanationOf(explanations[index]));
    const traits = explanations.map((each, index) => new Option(capitalized(each.trait ?? "score"), index));
    const choice = make("select", { onchange: () => draw(choice.value) }, traits);
    place.replaceChildren(traits.length > 1 ? make("p", {}, make("label", {}, "Explain the score for ", choice)) : "", shown);
    draw(0);
  }
}
