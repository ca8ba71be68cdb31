// The class: how its scores spread, and a table that sorts.

import { $, capitalized, counted, make } from "./dom.js";
import { EssayView } from "./essay_view.js";
import { scoreName } from "./marks.js";

const ROWS_AT_A_TIME = 200;
const MOST_BARS = 16;
const collator = new Intl.Collator(undefined, { numeric: true });

export class ClassView {
  constructor(marks) {
    this.marks = marks;
    this.essayView = new EssayView(marks, this);
    this.shown = ROWS_AT_A_TIME;
    const by = (value) => (a, b) => value(a) - value(b);
    this.columns = [
      { title: "Essay", compare: (a, b) => collator.compare(a.name, b.name) },
      ...marks.traits.map((trait) => ({
        title: capitalized(trait ?? "score"),
        compare: by((essay) => marks.final(essay, trait) ?? -Number.MAX_VALUE),
      })),
      { title: "For review", compare: by((essay) => -essay.scores.review_priority) },
    ];
    $("#class thead tr").replaceChildren(
      ...this.columns.map((column) => {
        const button = make("button", { onclick: () => this.sortBy(column) }, column.title);
        return (column.heading = make("th", { scope: "col" }, button));
      }),
    );
    $("#cautions").replaceChildren(...marks.cautions.map((text) => make("p", { className: "caution" }, text[0].toUpperCase(), text.slice(1))));
    $("#notices").hidden = !marks.notices.length;
    $("#notices summary").textContent = `${counted(marks.notices.length, "note")} on reading the files`;
    $("#notices ul").replaceChildren(...marks.notices.map((notice) => make("li", {}, notice)));
    $("#more").onclick = () => this.showUpTo(this.shown).focus();
    this.sortBy(this.columns.at(-1));
    this.select(this.order[0]);
  }

  sortBy(column) {
    const sign = column.heading.ariaSort === "ascending" ? -1 : 1;
    for (const each of this.columns) each.heading.ariaSort = null;
    column.heading.ariaSort = sign > 0 ? "ascending" : "descending";
    this.order = [...this.marks.essays].sort((a, b) => sign * column.compare(a, b));
    this.draw();
  }

  // Returns the button of the essay at that place in the order.
  showUpTo(place) {
    while (this.shown <= place) this.shown += ROWS_AT_A_TIME;
    this.draw();
    return $("#class tbody").rows[place].querySelector("button");
  }

  select(essay) {
    this.selected = essay;
    this.draw();
    this.essayView.show(essay);
  }

  // Opens the essay that is `step` places on from the open one.
  open(step, from = this.selected) {
    this.select(this.order.at((this.order.indexOf(from) + step) % this.order.length));
    $("#essay-title").focus();
  }

  returnFocus() {
    this.showUpTo(this.order.indexOf(this.selected)).focus();
  }

  draw() {
    const { essays, traits } = this.marks;
    const count = (test) => essays.filter(test).length.toLocaleString("en");
    $("#summary").replaceChildren(
      make("b", {}, counted(essays.length, "essay")),
      make("span", {}, `${count((essay) => essay.scores.needs_review)} for review`),
      make("span", {}, `${count((essay) => essay.teacher.size)} scored by you`),
    );
    $("#spreads").replaceChildren(...(essays.length > 1 ? traits.flatMap((trait) => this.spreads(trait)) : []));
    $("#class tbody").replaceChildren(...this.order.slice(0, this.shown).map((essay) => this.row(essay)));
    $("#more").hidden = this.shown >= essays.length;
  }

  row(essay) {
    const { marks } = this;
    const scores = marks.traits.map((trait) => {
      const name = (score) => scoreName(marks.scale(essay, trait), score);
      const [given, final] = [marks.given(essay, trait), marks.final(essay, trait)];
      return make("td", {}, make("b", {}, name(final)), given !== final && make("small", {}, ` was ${name(given)}`));
    });
    const badges = marks.advisories(essay).map((name) => make("span", { className: "badge" }, capitalized(name)));
    return make(
      "tr",
      { onclick: () => this.open(0, essay), "aria-current": essay === this.selected },
      make("th", { scope: "row" }, make("button", { dir: "auto" }, essay.name)),
      scores,
      make("td", {}, badges),
    );
  }

  // One chart for each prompt, since their scales differ.
  spreads(trait) {
    const { marks } = this;
    const scored = marks.essays.filter((essay) => marks.final(essay, trait) !== null);
    return [...new Set(scored.map((essay) => marks.scale(essay, trait)))].map((scale) => {
      const own = scored.filter((essay) => marks.scale(essay, trait) === scale);
      const prompt = marks.scorer.prompt_column ? `, prompt ${own[0].prompt}` : "";
      const title = `${trait ? capitalized(trait) : "Essays at each score"}${prompt}`;
      return histogram(title, scale, own.map((essay) => marks.final(essay, trait)));
    });
  }
}

function histogram(title, scale, scores) {
  const { points } = scale;
  const width = Math.ceil(points.length / MOST_BARS);
  const counts = Array(Math.ceil(points.length / width)).fill(0);
  for (const score of scores) counts[Math.floor(Math.round((score - points[0]) / (points[1] - points[0])) / width)]++;
  const bars = counts.map((count, bar) => {
    const name = scoreName(scale, points[bar * width]) + (width > 1 ? "+" : "");
    return make(
      "div",
      { role: "img", "aria-label": `${counted(count, "essay")} at ${name}` },
      make("small", {}, count || ""),
      make("i", { style: { height: `${(64 * count) / Math.max(...counts)}px` } }),
      make("span", {}, name),
    );
  });
  return make("figure", {}, make("figcaption", {}, title), make("div", { className: "bars" }, bars));
}
