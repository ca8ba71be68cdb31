// The fields for an essay's marks and comment. The server says whether what was typed is a mark.

import { offers } from "./comments.js";
import { button, capitalized, fill, make, onSubmit, spaced } from "./dom.js";
import { isBlank } from "./marking.js";

const MOST_BUTTONS = 13;
const COMMENT = "A comment for the student";

export class MarkForm {
  constructor(marking, essay, proceed) {
    Object.assign(this, { marking, essay });
    this.fields = Object.entries(marking.about(essay).marks).map((each) => this.markField(...each));
    this.offered = make("div", { className: "offered" });
    this.comment = make("textarea", {
      rows: 2,
      dir: "auto",
      placeholder: COMMENT,
      "aria-label": COMMENT,
      oninput: () => this.commented(),
      onblur: () => marking.pending.length && marking.sync(),
      onkeydown: (event) => this.takeOffer(event),
    });
    this.next = make("button", { className: "primary" }, "Next essay");
    const last = make("div", { className: "last" }, this.comment, this.next);
    this.element = make("form", { id: "marks" }, this.fields.map(({ row }) => row), last, this.offered);
    onSubmit(this.element, () => this.leave(proceed));
  }

  // Only once every mark has been taken. What is typed meanwhile would be for the next essay.
  async leave(proceed) {
    if (this.element.inert) return;
    document.activeElement.blur();
    this.element.inert = true;
    await this.marking.syncing;
    this.element.inert = false;
    const refused = this.fields.find(({ error }) => error.textContent);
    return refused ? refused.select() : proceed();
  }

  // A mark can be typed wherever the focus is.
  typeAhead({ key, ctrlKey, metaKey, altKey }) {
    if (/^[\p{L}\p{N}]$/u.test(key) && !ctrlKey && !metaKey && !altKey) this.fields[0].select();
  }

  refuse(trait, typed, cause) {
    const field = this.fields.find((each) => each.trait === trait);
    if (!field) return false;
    field.input.value = typed;
    fill(field.error, cause);
    field.select();
    return true;
  }

  markField(trait, mark) {
    const { marking, essay } = this;
    const scale = marking.scaleOf(mark);
    const isNumber = !scale || Number.isFinite(Number(scale.marks[0]));
    const input = make("input", {
      autocomplete: "off",
      inputMode: isNumber ? "decimal" : "text",
      enterKeyHint: "next",
    });
    const error = make("span", { className: "refusal", role: "alert" });
    const give = (typed) => {
      input.value = typed;
      fill(error);
      marking.act({ do: "give", student: essay.work, trait, typed });
    };
    input.oninput = () => fill(error);
    // Not `change`, which a refused mark that is typed again would not raise.
    input.onblur = () =>
      void (input.value.trim() !== this.given(trait) && !error.textContent && give(input.value.trim()));
    input.onkeydown = (event) => {
      const following = this.fields[this.fields.findIndex((each) => each.input === input) + 1];
      if (event.key !== "Enter" || !following) return;
      event.preventDefault();
      following.select();
    };
    // The buttons are for a finger or a mouse. By keyboard, the mark is typed.
    const marks = scale && scale.marks.length <= MOST_BUTTONS ? scale.marks : [];
    const choices = [...new Set(isBlank(essay) ? ["0", ...marks] : marks)]
      .map((each) => make("button", { type: "button", tabIndex: -1, onclick: () => give(each) }, each));
    const clear = Object.assign(button("Clear", () => give(""), "link"), { tabIndex: -1 });
    const label = make("label", {}, make("b", {}, trait ? capitalized(trait) : "Your mark"), input);
    input.ariaLabel = trait ? `Your mark for ${spaced(trait)}` : "Your mark";
    const hint = scale && !marks.length && make("small", {}, scale.text);
    const row = make(
      "div",
      { className: "marking" },
      label,
      make("span", { className: "points" }, choices, hint, clear),
      error,
    );
    return { trait, input, choices, clear, error, row, select: () => (input.focus(), input.select()) };
  }

  given = (trait) =>
    this.marking.typed(this.essay, "give", trait) ?? this.marking.about(this.essay).marks[trait]?.given ?? "";

  commented(typed = this.comment.value) {
    const { marking, essay } = this;
    if (typed !== this.comment.value) this.comment.value = typed;
    marking.note({ do: "comment", student: essay.work, typed });
    const others = marking.essays.filter((each) => each !== essay);
    const found = offers(typed, others.map((each) => ({ name: each.name, comment: marking.about(each).comment })));
    const buttons = found.map(({ sentence, comment }) =>
      make(
        "button",
        { type: "button", tabIndex: -1, onclick: () => (this.comment.focus(), this.commented(comment)) },
        sentence,
      )
    );
    fill(this.offered, buttons, buttons.length > 0 && make("small", {}, "↓ takes the first"));
  }

  takeOffer(event) {
    const first = this.offered.querySelector("button");
    if (event.key !== "ArrowDown" || !first || this.comment.selectionStart < this.comment.value.length) return;
    event.preventDefault();
    first.click();
  }

  // Leaves alone whatever is being typed.
  refresh() {
    const { marking, essay } = this;
    for (const field of this.fields) {
      const { trait, input, choices, clear, error } = field;
      const given = this.given(trait);
      const isTyping = error.textContent || (input === document.activeElement && input.value !== field.shown);
      if (!isTyping && input.value !== given) input.value = given;
      field.shown = given;
      for (const choice of choices) choice.ariaPressed = choice.textContent === given;
      clear.style.visibility = given ? "" : "hidden";
    }
    const comment = marking.typed(essay, "comment") ?? marking.about(essay).comment;
    if (this.comment !== document.activeElement) this.comment.value = comment;
  }
}
