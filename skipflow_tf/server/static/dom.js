// Elements are built from nodes and never from markup, so that whatever a user wrote stays text.

export const $ = (selector) => document.querySelector(selector);

// Children may come in arrays, and those that are false or missing are left out.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function make(tag, { style, ...properties } = {}, ...children) {
  const element = fill(document.createElement(tag), children);
  Object.assign(element.style, style);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("aria-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

export const button = (label, onclick, className = "") => make("button", { type: "button", className, onclick }, label);

export const quiet = (...children) => make("p", { className: "quiet" }, children);

export const rowHeading = (...children) => make("th", { scope: "row", dir: "auto" }, children);

export function table(headings, rows) {
  const head = make("tr", {}, headings.map((heading) => make("th", { scope: "col" }, heading)));
  const body = rows.map(([first, ...cells]) =>
    make("tr", {}, rowHeading(first), cells.map((cell) => make("td", {}, cell)))
  );
  return make("table", {}, make("thead", {}, head), make("tbody", {}, body));
}

export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export const spaced = (name) => name.replaceAll("_", " ");

export const capitalized = (name) => name[0].toUpperCase() + spaced(name.slice(1));

export const link = (essay, go) => button(essay.name, () => go("class", essay), "link");

export function listed(items, most = 12) {
  const more = items.length > most && ` and ${items.length - most} more`;
  return [items.slice(0, most).map((item, place) => [place > 0 && ", ", item]), more];
}

let pressed = null; // While a button is down: what is to be drawn afterwards.
addEventListener("pointerdown", () => (pressed ??= new Set()), true);
for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(type, () =>
    setTimeout(() => {
      const waiting = pressed ?? [];
      pressed = null;
      for (const draw of waiting) draw();
    }), true);
}

// A click is lost if its button is replaced between the press and the release.
export const whenReleased = (draw) => (pressed ? pressed.add(draw) : draw());

export function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}
