// Builds elements. Strings only ever become text nodes or attribute values, so nothing that a user wrote is markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child !== undefined));
  return element;
}

export const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const faint = (...children) => html("span", { class: "faint" }, ...children);
export const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);
export const code = (text) => html("code", {}, text);
export const empty = (...children) => html("p", { class: "empty" }, ...children);
export const problem = (message) => html("p", { class: "problem" }, message);
export const panel = (heading, ...children) =>
  html("section", {}, heading !== "" && html("h2", {}, heading), ...children);
export const title = (text, ...beside) => html("div", { class: "title" }, html("h1", {}, text), ...beside);

export const topicLink = (name) => html("a", { href: `#/topic?${new URLSearchParams({ name })}` }, name);
export const groupLink = (id) => html("a", { href: `#/group?${new URLSearchParams({ id })}` }, id);

// Each is [label, value] or [label, value, tone].
export function figures(...all) {
  const figure = ([label, value, tone]) =>
    html("section", { class: tone ?? "" }, faint(label), html("strong", {}, value));
  return html("div", { class: "figures" }, all.map(figure));
}

const MOST_ROWS = 1000;

// A heading that begins with "#" is that of a column of numbers. `cellsOf(item)` gives one row.
export function table(headings, items, cellsOf, total = items.length) {
  const kind = (column) => ({ class: headings[column].startsWith("#") && "number" });
  const row = (item) =>
    html(
      "tr",
      {},
      cellsOf(item).map((cell, column) => html("td", kind(column), cell)),
    );
  const head = html(
    "tr",
    {},
    headings.map((heading, column) => html("th", kind(column), heading.replace(/^#/, ""))),
  );
  const shown = items.slice(0, MOST_ROWS);
  return [
    html("table", {}, html("thead", {}, head), html("tbody", {}, shown.map(row))),
    total > shown.length &&
      empty(`These are the first ${shown.length} of ${total}. The baton command lists all.`),
  ];
}
