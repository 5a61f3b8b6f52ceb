// The fields of a search, as the reader types them and as the page's address keeps them.
import { html } from "./dom.js";

const FIELDS = [
  ["key", "Key", "the whole key"],
  ["header", "Header", "name[=value]"],
  ["text", "Text", "in the value"],
  ["partition", "Partition", "all"],
  ["from", "From", "offset or time"],
  ["before", "Before", "offset or time"],
];

// An offset, milliseconds since 1970, or a time such as 2025-03-01 14:30, which is local unless it says otherwise.
function boundOf(label, typed = "") {
  const text = typed.trim();
  if (text === "") return undefined;
  if (/^\d{1,15}$/.test(text))
    return text.length === 13 ? { timestamp: Number(text) } : { offset: Number(text) };
  const [, date, time = "00:00"] = text.match(/^(\d{4}-\d\d-\d\d)(?:[ T](.+))?$/) ?? [];
  const timestamp = Date.parse(`${date}T${time}`);
  if (Number.isNaN(timestamp))
    throw new Error(`${label} takes an offset, or a time such as 2025-03-01 14:30.`);
  return { timestamp };
}

function partitionsOf(typed = "") {
  const numbers = typed.split(/[\s,]+/).filter(Boolean);
  if (!numbers.every((number) => /^\d{1,9}$/.test(number)))
    throw new Error("Partition takes numbers, such as 0, 3.");
  return numbers.map(Number);
}

function headersOf(typed) {
  if (!typed) return [];
  const [name, ...rest] = typed.split("=");
  return [{ name, value: rest.length > 0 ? rest.join("=") : null }];
}

// The API's form of the fields. Throws an Error that names a field which is wrong.
export const queryOf = (fields) => ({
  key: fields.key,
  headers: headersOf(fields.header),
  contains: fields.text,
  partitions: partitionsOf(fields.partition),
  from: boundOf("From", fields.from),
  to: boundOf("Before", fields.before),
  newest_first: fields.order !== "oldest",
});

// The flags of `baton search` that ask for the same.
export function flagsOf(query) {
  const position = (bound) => bound && (bound.offset ?? new Date(bound.timestamp).toISOString());
  const [header] = query.headers;
  const flags = {
    key: query.key,
    header: header && (header.value === null ? header.name : `${header.name}=${header.value}`),
    contains: query.contains,
    partition: query.partitions.join(",") || undefined,
    from: position(query.from),
    to: position(query.to),
  };
  return Object.entries(flags)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `--${name}=${value}`);
}

// `submitted` gets the fields that are not empty.
export function searchForm(fields, submitted, ...buttons) {
  const input = ([name, label, placeholder]) =>
    html(
      "label",
      {},
      label,
      html("input", { name, placeholder, value: fields[name] ?? "", autocomplete: "off" }),
    );
  const submit = (event) => {
    event.preventDefault();
    submitted(Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value !== "")));
  };
  const order = html(
    "select",
    { name: "order", change: (event) => event.target.form.requestSubmit() },
    html("option", { value: "" }, "Newest first"),
    html("option", { value: "oldest", selected: fields.order === "oldest" && "" }, "Oldest first"),
  );
  return html(
    "form",
    { submit },
    FIELDS.map(input),
    html("label", {}, "Order", order),
    html("div", { class: "controls" }, html("button", { class: "primary" }, "Search"), buttons),
  );
}
