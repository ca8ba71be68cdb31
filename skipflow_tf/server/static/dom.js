// Elements are built from nodes and never from markup, so that whatever a user wrote stays text.

export const $ = (selector) => document.querySelector(selector);

export function make(tag, { style, ...properties } = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element.style, style);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("aria-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const capitalized = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}
