// Builds elements. Strings only ever become text nodes or attribute values, so nothing that a user wrote is markup.
import { listen } from "./patch.js";

export const present = (children) =>
  children.flat(Infinity).filter((child) => child !== false && child !== undefined && child !== "");

// A function is a listener, and an attribute that is false is left out. "data-key" tells an element from its
// siblings from one refresh to the next.
function filled(element, attributes, children) {
  const listeners = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") listeners[name] = value;
    else if (value !== false) element.setAttribute(name, value);
  }
  listen(element, listeners);
  element.append(...present(children));
  return element;
}

export const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Draws the page again from the data that it has, after the reader has changed how it is shown.
export const redraw = () => window.dispatchEvent(new Event("redraw"));

export const faint = (...children) => html("span", { class: "faint" }, ...children);
export const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);
export const code = (text) => html("code", {}, text);
export const empty = (...children) => html("p", { class: "empty" }, ...children);
export const problem = (message) => html("p", { class: "problem" }, message);
export const title = (text, ...beside) => html("div", { class: "title" }, html("h1", {}, text), ...beside);
export const controls = (...children) => html("div", { class: "controls" }, ...children);

// `heading` is a text, or a list that begins with one.
export const panel = (heading, ...children) =>
  html("section", { "data-key": [heading].flat()[0] }, heading && html("h2", {}, heading), ...children);

// A button without an action is shown as disabled, but keeps the focus if it has it.
export function button(label, action, attributes = {}) {
  const click = () => {
    if (action) action();
    redraw();
  };
  return html("button", { type: "button", "aria-disabled": !action && "true", click, ...attributes }, label);
}

export const toggle = (label, isOn, action) => button(label, action, { "aria-pressed": String(isOn) });

export const address = (path, parameters) => `#/${path}?${new URLSearchParams(parameters)}`;
export const topicLink = (name) => html("a", { href: address("topic", { name }) }, name);
export const groupLink = (id) => html("a", { href: address("group", { id }) }, id);

// Each is [label, value] or [label, value, tone].
export function figures(...all) {
  const figure = ([label, value, tone]) =>
    html("section", { "data-key": label }, faint(label), html("strong", { class: tone || false }, value));
  return html("div", { class: "figures" }, all.map(figure));
}

const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

// The console changes nothing, so it shows the command that does. Each is [purpose, ...the words after "baton"].
export function commands(...all) {
  const line = ([purpose, ...words]) =>
    html("p", {}, faint(purpose, " "), code(["baton", ...words].map(String).map(shellWord).join(" ")));
  return html("details", { class: "commands" }, html("summary", {}, "From a shell"), all.map(line));
}
