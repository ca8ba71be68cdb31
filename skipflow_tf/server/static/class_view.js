// Step 2: how the class's marks spread, and a table that sorts.

import { $, button, capitalized, counted, fill, make, rowHeading } from "./dom.js";

const ROWS_AT_A_TIME = 200;
const MOST_BARS = 16;
const WHOSE = { given: "yours", group: "the group’s" };
const collator = new Intl.Collator(undefined, { numeric: true });

export class ClassView {
  shown = ROWS_AT_A_TIME;

  constructor(marking, go) {
    Object.assign(this, { marking, go });
    const by = (value) => (a, b) => value(b) - value(a);
    const byText = (field) => (a, b) => collator.compare(a[field] ?? "", b[field] ?? "");
    const doubt = (essay) => {
      const { is_settled, second_look, priority } = marking.about(essay);
      return second_look ? 1 : is_settled ? -1 : priority;
    };
    this.columns = [
      { title: "Student", compare: byText("name") },
      marking.scorer.prompt_column && { title: "Prompt", compare: byText("prompt") },
      ...marking.view.traits.map((trait) => ({
        title: capitalized(trait || "mark"),
        compare: by((essay) => this.standing(essay, trait)),
      })),
      { title: "To check", compare: by(doubt) },
    ].filter(Boolean);
    for (const column of this.columns) {
      column.heading = make("th", { scope: "col" }, button(column.title, () => this.sortBy(column)));
    }
    $("#charts").open = marking.view.traits.length < 3;
    fill($("#class thead tr"), this.columns.map((column) => column.heading));
    $("#more").onclick = () => this.focusRow(this.order[this.shown]);
    this.sortBy(this.columns.at(-1));
  }

  // Before there are predictions, the scorer's ranking still puts the class in order.
  standing(essay, trait) {
    const { point, rank } = this.marking.about(essay).marks[trait] ?? {};
    return (point ?? -1e6) - (rank || this.marking.essays.length) / 1e7;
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
    const count = (test) => marking.those(test).length.toLocaleString("en");
    const focused = document.activeElement.closest("#class tbody tr")?.sectionRowIndex;
    this.selected = selected;
    fill(
      $("#summary"),
      make("span", { className: "key given" }, `${count((each) => each.is_marked)} marked by you`),
      make("span", { className: "key accepted" }, `${count((each) => each.is_settled && !each.is_marked)} accepted`),
      make("span", { className: "key predicted" }, `${count((each) => !each.is_settled)} still open`),
    );
    fill($("#class-title"), `The class: ${counted(essays.length, "essay")}`);
    fill($("#spreads"), essays.length > 1 && marking.view.traits.map((trait) => this.spreads(trait)));
    $("#charts").hidden = !$("#spreads").children.length;
    fill($("#class tbody"), this.order.slice(0, this.shown).map((essay) => this.row(essay)));
    $("#class tbody").rows[focused]?.querySelector("button").focus({ preventScroll: true });
    $("#more").hidden = this.shown >= essays.length;
  }

  row(essay) {
    const { marking } = this;
    const { marks, advisories, copies, second_look, is_settled } = marking.about(essay);
    const cells = marking.view.traits.map((trait) => {
      const { final, predicted, source, rank } = marks[trait] ?? {};
      if (!final && !predicted) return make("td", {}, make("small", {}, rank ? `rank ${rank}` : "–"));
      const outOf = marking.scorer.prompt_column && marking.scaleOf(marks[trait])?.out_of;
      const whose = make(
        "span",
        { className: marking.view.traits.length > 1 ? "unseen" : "" },
        WHOSE[source] ?? source,
      );
      return make(
        "td",
        {},
        make("b", { className: `mark ${source}` }, final || predicted),
        " ",
        make("small", {}, outOf, " ", whose),
      );
    });
    const like = `Like ${marking.essays[copies[0]]?.name}${copies.length > 1 ? ` and ${copies.length - 1} more` : ""}`;
    const labels = advisories.map((name) => (name === "copy" ? like : capitalized(name)));
    const badges = [...labels, second_look && "Second look"].filter(Boolean).map((label) =>
      make("span", { className: "badge" }, label)
    );
    return make(
      "tr",
      { onclick: () => this.go("class", essay), "aria-current": essay === this.selected },
      rowHeading(make("button", { className: "link" }, essay.name)),
      marking.scorer.prompt_column && make("td", {}, essay.prompt),
      cells,
      make("td", { className: is_settled && !second_look ? "checked" : "" }, badges),
    );
  }

  // One chart for each prompt, since their scales differ.
  spreads(trait) {
    const { marking } = this;
    const scored = marking.those(({ marks }) => (marks[trait]?.point ?? -1) >= 0);
    return [...Map.groupBy(scored, (essay) => marking.scorer.prompt_column && essay.prompt)].map(([prompt, own]) => {
      const title = [trait && capitalized(trait), prompt && `Prompt ${prompt}`].filter(Boolean).join(", ");
      const marks = own.map((essay) => marking.about(essay).marks[trait]);
      return histogram(title, marking.scaleOf(marks[0]), marks);
    });
  }
}

function histogram(title, scale, marks) {
  const width = Math.ceil(scale.marks.length / MOST_BARS);
  const bars = Array.from({ length: Math.ceil(scale.marks.length / width) }, () => []);
  for (const { point, source } of marks) {
    bars[Math.floor(Math.round(point) / width)].push(source === "group" ? "given" : source);
  }
  const tallest = Math.max(...bars.map((bar) => bar.length));
  const drawn = bars.map((bar, place) => {
    const name = scale.marks[place * width] + (width > 1 ? "+" : "");
    const height = (source) => `${(64 * bar.filter((each) => each === source).length) / tallest}px`;
    return make(
      "div",
      { role: "img", "aria-label": `${counted(bar.length, "essay")} at ${name}` },
      make("small", {}, bar.length || ""),
      ["predicted", "accepted", "given"].map((source) =>
        make("i", { className: source, style: { height: height(source) } })
      ),
      make("span", {}, name),
    );
  });
  return make("figure", {}, title && make("figcaption", {}, title), make("div", { className: "bars" }, drawn));
}
