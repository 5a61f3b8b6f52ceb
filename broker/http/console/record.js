// One whole record, at an address of its own.
import { search } from "./ask.js";
import { bytesOf, excerpt, formattedJson, hexDump, marked, textOf } from "./contents.js";
import { button, commands, controls, empty, faint, html, panel, title, toggle, topicLink } from "./dom.js";
import { recordLink } from "./records.js";
import { numberColumn, table, textColumn } from "./table.js";
import { count, dateAndTime, size } from "./text.js";

// The record, and those before and after it. A neighbour that takes more than one call to find is left out.
export async function loadRecord({ topic = "", partition, offset }) {
  const refuse = (message) => Object.assign(new Error(message), { status: 404 });
  if (![partition, offset].every((text) => /^\d{1,15}$/.test(text)))
    throw refuse("A record's address needs a partition and an offset.");
  const [at, after] = [{ offset: Number(offset) }, { offset: Number(offset) + 1 }];
  const find = (query) => search(topic, { partitions: [Number(partition)], limit: 1, ...query });
  const [found, earlier, later] = await Promise.all([
    find({ from: at, to: after }),
    find({ to: at, newest_first: true, max_value_bytes: 1 }),
    find({ from: after, max_value_bytes: 1 }),
  ]);
  if (found.records.length === 0 && found.cursor !== null) throw new Error("the node is busy");
  if (found.records.length === 0)
    throw refuse(
      `${topic}/${partition} has no committed record at offset ${offset}. It may have been removed.`,
    );
  return { record: found.records[0], earlier: earlier.records[0], later: later.records[0] };
}

function download(name, contents) {
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  html("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

// `chosen` has the form in which the reader wants each field.
function fieldPanel(heading, field, fileName, chosen) {
  if (field === null || field === "") return panel(heading, excerpt(field));
  const json = formattedJson(field);
  const forms = {
    ...(json && { JSON: () => marked(json) }),
    Text: () => marked(textOf(field)),
    Hex: () => hexDump(field),
  };
  const form = chosen.get(heading) in forms ? chosen.get(heading) : Object.keys(forms)[0];
  const bytes = bytesOf(field);
  return panel(
    [heading, html("small", {}, faint(size(bytes.length)))],
    controls(
      Object.keys(forms).map((name) => toggle(name, name === form, () => chosen.set(heading, name))),
      button(`Download ${heading.toLowerCase()}`, () => download(fileName, bytes)),
    ),
    html("pre", { class: form === "Hex" ? "hex" : "bytes", tabindex: 0 }, forms[form]()),
  );
}

function headersPanel(headers) {
  const column = (heading, part) => ({
    ...textColumn(
      heading,
      (header) => textOf(header[part] ?? ""),
      (header) => excerpt(header[part]),
    ),
    class: "wide",
  });
  const columns = [
    numberColumn("No.", (header) => header.number),
    column("Name", "name"),
    column("Value", "value"),
  ];
  const numbered = headers.map((header, index) => ({ ...header, number: index + 1 }));
  return panel(
    ["Headers", html("small", {}, faint(count(headers.length)))],
    headers.length > 0 ? table("headers", columns, numbered) : empty("It has no headers."),
  );
}

export function recordPage() {
  const chosen = new Map();
  const draw = ({ record, earlier, later }) => {
    const { topic, partition, offset, timestamp } = record;
    const name = `${topic}-${partition}-${offset}`;
    const stamper = record.timestamp_type === "LogAppendTime" ? "broker" : "producer";
    return [
      title(
        `Offset ${offset}`,
        faint("of ", topicLink(topic), `, partition ${partition}`),
        faint(html("time", {}, dateAndTime(timestamp)), ` (${timestamp}, by the ${stamper})`),
      ),
      controls(
        earlier && recordLink(earlier, "← Earlier"),
        later && recordLink(later, "Later →"),
        button("Download record", () => download(`${name}.json`, `${JSON.stringify(record)}\n`)),
      ),
      fieldPanel("Key", record.key, `${name}.key`, chosen),
      fieldPanel("Value", record.value, `${name}.value`, chosen),
      headersPanel(record.headers),
      commands(["Print it", "consume", topic, "-p", partition, "--from", offset, "-n", 1, "--json"]),
    ];
  };
  return { draw };
}
