// Lists that can be sorted, filtered and paged.
import { badge, button, controls, empty, faint, html, redraw, topicLink } from "./dom.js";
import { count } from "./text.js";

const PAGE_ROWS = 50;
const LEAST_FILTERED_ROWS = 6;
const collator = new Intl.Collator("en", { numeric: true });

// What the reader has chosen for each table of this page.
const choices = new Map();
export const forgetChoices = () => choices.clear();

// Rows are sorted and filtered by `read(item)`.
export const textColumn = (heading, read, cell = read) => ({ heading, read, cell });

export const numberColumn = (heading, read, format = count) => ({
  heading,
  read,
  cell: (item) => (read(item) === undefined ? "–" : format(read(item), item)),
  isNumber: true,
});

// For a column whose cells are badges. `describe(item)` gives the text and the tone.
export const badgeColumn = (heading, describe) =>
  textColumn(
    heading,
    (item) => describe(item)[0],
    (item) => badge(...describe(item)),
  );

export const topicColumn = (heading, nameOf) =>
  textColumn(heading, nameOf, (item) => topicLink(nameOf(item)));

const alignment = (column) => column.isNumber === true && "number";

// The rows as they are given. At phone width, each cell is shown under its heading.
export function grid(columns, items, keyOf, headingOf = (column) => html("th", {}, column.heading)) {
  const cell = (item) => (column) =>
    html("td", { class: column.class ?? alignment(column), "data-label": column.heading }, column.cell(item));
  const row = (item) => html("tr", { "data-key": keyOf(item) }, columns.map(cell(item)));
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, columns.map(headingOf))),
    html("tbody", {}, items.map(row)),
  );
}

function sorted(items, column, isDescending) {
  if (!column) return items;
  const number = (item) => Number(column.read(item) ?? -1);
  const compare = column.isNumber
    ? (a, b) => number(a) - number(b)
    : (a, b) => collator.compare(column.read(a), column.read(b));
  return items.toSorted((a, b) => (isDescending ? compare(b, a) : compare(a, b)));
}

function filtered(items, columns, filter) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return items;
  return items.filter((item) => {
    const text = columns.map((column) => String(column.read(item) ?? "").toLowerCase());
    return words.every((word) => text.some((cell) => cell.includes(word)));
  });
}

function sortingHeading(column, chosen) {
  const isSorted = chosen.heading === column.heading;
  const sort = () => {
    chosen.isDescending = isSorted ? !chosen.isDescending : column.isNumber === true;
    chosen.heading = column.heading;
    chosen.page = 0;
  };
  const order = isSorted && (chosen.isDescending ? "descending" : "ascending");
  return html("th", { class: alignment(column), "aria-sort": order }, button(column.heading, sort));
}

function filterBox(name, chosen) {
  const input = (event) => {
    chosen.filter = event.target.value;
    chosen.page = 0;
    redraw();
  };
  const label = `Filter ${name}`;
  return html("input", {
    type: "search",
    value: chosen.filter,
    placeholder: "Filter",
    "aria-label": label,
    input,
  });
}

function pager(chosen, total) {
  const first = chosen.page * PAGE_ROWS;
  const end = Math.min(first + PAGE_ROWS, total);
  return [
    faint(`${count(first + 1)} to ${count(end)} of ${count(total)}`),
    button("Previous", first > 0 && (() => chosen.page--)),
    button("Next", end < total && (() => chosen.page++)),
  ];
}

// `name` is unique on the page. The items keep their order until the reader chooses another.
export function table(name, columns, items, keyOf = columns[0].read) {
  if (!choices.has(name)) choices.set(name, { filter: "", page: 0 });
  const chosen = choices.get(name);
  const column = columns.find((each) => each.heading === chosen.heading);
  const rows = sorted(filtered(items, columns, chosen.filter), column, chosen.isDescending);
  chosen.page = Math.max(0, Math.min(chosen.page, Math.ceil(rows.length / PAGE_ROWS) - 1));
  const shown = rows.slice(chosen.page * PAGE_ROWS, (chosen.page + 1) * PAGE_ROWS);
  return html(
    "div",
    { class: "list", "data-key": name },
    (items.length >= LEAST_FILTERED_ROWS || chosen.filter !== "") &&
      controls(filterBox(name, chosen), rows.length > PAGE_ROWS && pager(chosen, rows.length)),
    grid(columns, shown, keyOf, (each) => sortingHeading(each, chosen)),
    rows.length === 0 && chosen.filter !== "" && empty("No row matches the filter."),
  );
}

// For a list of which the node sends only the beginning.
export const omitted = (shown, total, command) =>
  Number(total) > shown && empty(`These are the first ${count(shown)} of ${count(total)}. `, command);
