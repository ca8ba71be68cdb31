// Step 2: how the class's marks spread, and a table that sorts.

import { $, button, capitalized, counted, fill, make, rowHeading } from "./dom.js";
import { written } from "./scale.js";

const ROWS_AT_A_TIME = 200;
const MOST_BARS = 16;
const collator = new Intl.Collator(undefined, { numeric: true });

export class ClassView {
  shown = ROWS_AT_A_TIME;

  constructor(marking, go) {
    Object.assign(this, { marking, go });
    const by = (value) => (a, b) => value(b) - value(a);
    const byText = (field) => (a, b) => collator.compare(a[field] ?? "", b[field] ?? "");
    const doubt = (essay) => (marking.isSettled(essay) ? -1 : Math.sign(marking.advisories(essay).length) + (essay.scores.review_priority ?? 0));
    this.columns = [
      { title: "Student", compare: byText("name") },
      marking.scorer.prompt_column && { title: "Prompt", compare: byText("prompt") },
      ...marking.traits.map((trait) => ({ title: capitalized(trait || "mark"), compare: by((essay) => this.standing(essay, trait)) })),
      { title: "To check", compare: by(doubt) },
    ].filter(Boolean);
    for (const column of this.columns) {
      column.heading = make("th", { scope: "col" }, button(column.title, () => this.sortBy(column)));
    }
    $("#charts").open = marking.traits.length < 3;
    fill($("#class thead tr"), this.columns.map((column) => column.heading));
    $("#more").onclick = () => this.focusRow(this.order[this.shown]);
    this.sortBy(this.columns.at(-1));
  }

  mark = (essay, trait) => this.marking.final(essay, trait) ?? this.marking.predicted(essay, trait);

  // Before there are predictions, the scorer's ranking still puts the class in order.
  standing(essay, trait) {
    const mark = this.mark(essay, trait);
    const rank = essay.scores[trait ? `${trait}_rank` : "rank"] ?? this.marking.essays.length;
    return (mark === undefined ? -1e6 : (this.marking.scale(essay, trait)?.place(mark) ?? mark)) - rank / 1e7;
  }

  // The order then holds while marks change, so that no row jumps away from the teacher.
  sortBy(column) {
    const sign = column.heading.ariaSort === "ascending" ? -1 : 1;
    for (const each of this.columns) each.heading.ariaSort = null;
    column.heading.ariaSort = sign > 0 ? "ascending" : "descending";
    this.order = this.marking.essays.toSorted((a, b) => sign * column.compare(a, b));
    this.draw(this.selected);
  }

  beside = (essay, step) => this.order.at((this.order.indexOf(essay) + step) % this.order.length);

  focusRow(essay) {
    const place = this.order.indexOf(essay);
    while (this.shown <= place) this.shown += ROWS_AT_A_TIME;
    this.draw(this.selected);
    $("#class tbody").rows[place].querySelector("button").focus();
  }

  draw(selected) {
    const { marking } = this;
    const { essays } = marking;
    const count = (test) => essays.filter(test).length.toLocaleString("en");
    const focused = document.activeElement.closest("#class tbody tr")?.sectionRowIndex;
    this.selected = selected;
    fill(
      $("#summary"),
      make("span", { className: "key given" }, `${count(marking.isMarked)} marked by you`),
      make("span", { className: "key accepted" }, `${count((essay) => marking.isSettled(essay) && !marking.isMarked(essay))} accepted`),
      make("span", { className: "key predicted" }, `${count((essay) => !marking.isSettled(essay))} still open`),
    );
    fill($("#class-title"), `The class: ${counted(essays.length, "essay")}`);
    fill($("#spreads"), essays.length > 1 && marking.traits.map((trait) => this.spreads(trait)));
    $("#charts").hidden = !$("#spreads").children.length;
    fill($("#class tbody"), this.order.slice(0, this.shown).map((essay) => this.row(essay)));
    $("#class tbody").rows[focused]?.querySelector("button").focus({ preventScroll: true });
    $("#more").hidden = this.shown >= essays.length;
  }

  row(essay) {
    const { marking } = this;
    const marks = marking.traits.map((trait) => {
      const [mark, scale, rank] = [this.mark(essay, trait), marking.scale(essay, trait), essay.scores[trait ? `${trait}_rank` : "rank"]];
      if (mark === undefined) return make("td", {}, make("small", {}, rank ? `rank ${rank}` : "–"));
      const source = sourceOf(marking, essay, trait);
      const outOf = marking.scorer.prompt_column && scale?.outOf(mark);
      const whose = make("span", { className: marking.traits.length > 1 ? "unseen" : "" }, source === "given" ? "yours" : source);
      return make("td", {}, make("b", { className: `mark ${source}` }, written(mark)), " ", make("small", {}, outOf, " ", whose));
    });
    const label = (name) => (name === "copy" ? `Like ${marking.copyOf(essay).name}` : capitalized(name));
    const badges = marking.advisories(essay).map((name) => make("span", { className: "badge" }, label(name)));
    return make(
      "tr",
      { onclick: () => this.go("class", essay), "aria-current": essay === this.selected },
      rowHeading(make("button", { className: "link" }, essay.name)),
      marking.scorer.prompt_column && make("td", {}, essay.prompt),
      marks,
      make("td", { className: marking.isSettled(essay) ? "checked" : "" }, badges),
    );
  }

  // One chart for each prompt, since their scales differ.
  spreads(trait) {
    const { marking } = this;
    const scored = marking.essays.filter((essay) => marking.scale(essay, trait)?.marks.includes(this.mark(essay, trait)));
    return [...Map.groupBy(scored, (essay) => marking.modelScale(essay, trait)).values()].map((own) => {
      const title = [trait && capitalized(trait), marking.scorer.prompt_column && `Prompt ${own[0].prompt}`].filter(Boolean).join(", ");
      const marks = own.map((essay) => ({ mark: this.mark(essay, trait), source: sourceOf(marking, essay, trait) }));
      return histogram(title, marking.scale(own[0], trait), marks);
    });
  }
}

export function sourceOf(marking, essay, trait) {
  if (marking.given(essay, trait) !== undefined) return "given";
  return marking.final(essay, trait) === undefined ? "predicted" : "accepted";
}

function histogram(title, scale, marks) {
  const width = Math.ceil(scale.marks.length / MOST_BARS);
  const bars = Array.from({ length: Math.ceil(scale.marks.length / width) }, () => []);
  for (const { mark, source } of marks) bars[Math.floor(scale.marks.indexOf(mark) / width)].push(source);
  const tallest = Math.max(...bars.map((bar) => bar.length));
  const drawn = bars.map((bar, place) => {
    const name = written(scale.marks[place * width]) + (width > 1 ? "+" : "");
    const height = (source) => `${(64 * bar.filter((each) => each === source).length) / tallest}px`;
    return make(
      "div",
      { role: "img", "aria-label": `${counted(bar.length, "essay")} at ${name}` },
      make("small", {}, bar.length || ""),
      ["predicted", "accepted", "given"].map((source) => make("i", { className: source, style: { height: height(source) } })),
      make("span", {}, name),
    );
  });
  return make("figure", {}, title && make("figcaption", {}, title), make("div", { className: "bars" }, drawn));
}
