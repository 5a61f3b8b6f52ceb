import { ask } from "./ask.js";
import { empty, faint, html, panel, problem, table } from "./dom.js";
import { bytesText, count, dateAndTime } from "./text.js";

// How many offsets before the end "Latest" begins.
const LATEST_OFFSETS = 20;

const bytes = (base64) =>
  base64 === undefined ? faint("null") : html("span", { class: "bytes" }, bytesText(base64));

function recordCells(record) {
  const header = ({ name, value }) => html("div", { class: "bytes" }, faint(name, "="), bytes(value));
  return [
    record.offset,
    html("time", {}, dateAndTime(record.timestampMs)),
    bytes(record.key),
    bytes(record.value),
    record.headers.map(header),
  ];
}

// Says why a partition's last page ends before the partition does.
function withheld({ lastStableOffset, highWatermark }) {
  if (lastStableOffset === highWatermark) return [];
  return [empty(`An open transaction holds back the records from offset ${count(lastStableOffset)} on.`)];
}

// Pages through one partition at a time. It reads only when asked to.
export class RecordBrowser {
  #topic;
  #bounds;
  #nextOffset;
  #latestRequest = 0;
  #partition = html("input", { type: "number", min: 0, required: "", change: () => this.#showLatest() });
  #offset = html("input", { type: "number", min: 0, required: "" });
  #next = html("button", { type: "button", click: () => this.#showFrom(this.#nextOffset) }, "Next");
  #records = html("div", {});

  constructor(topic) {
    this.#topic = topic;
    const submit = (event) => {
      event.preventDefault();
      this.#showFrom(this.#offset.value);
    };
    const controls = [
      html("label", {}, "Partition", this.#partition),
      html("label", {}, "From offset", this.#offset),
      html("button", {}, "Show"),
      html("button", { type: "button", click: () => this.#showFrom(this.#range().start) }, "Earliest"),
      html("button", { type: "button", click: () => this.#showLatest() }, "Latest"),
      this.#next,
    ];
    this.element = panel("Records", html("form", { submit }, controls), this.#records);
  }

  // The first call shows the latest records of the first partition that has any.
  update({ topic, starts, ends }) {
    const isFirst = this.#bounds === undefined;
    this.#bounds = { starts, ends };
    this.#partition.max = topic.partitionCount - 1;
    if (!isFirst) return;
    this.#partition.value = Object.keys(ends).find((partition) => ends[partition] > starts[partition]) ?? 0;
    this.#showLatest();
  }

  #range() {
    const partition = this.#partition.value;
    return { start: this.#bounds.starts[partition] ?? 0, end: this.#bounds.ends[partition] ?? 0 };
  }

  #showLatest() {
    const { start, end } = this.#range();
    this.#showFrom(Math.max(start, end - LATEST_OFFSETS));
  }

  async #showFrom(offset) {
    const request = ++this.#latestRequest;
    this.#offset.value = offset;
    const outcome = await ask("records", {
      topic: this.#topic,
      partition: this.#partition.value,
      offset,
    }).catch((error) => error);
    if (request !== this.#latestRequest) return;
    const page = outcome.page;
    this.#nextOffset = page?.nextOffset;
    this.#next.disabled = !page || Number(page.nextOffset) >= Number(page.lastStableOffset);
    this.#records.replaceChildren(
      html("div", {}, page ? this.#pageContents(page, offset) : problem(outcome.message)),
      ...(page && this.#next.disabled ? withheld(page) : []),
    );
  }

  #pageContents({ records, nextOffset }, offset) {
    if (records.length > 0)
      return table(["#Offset", "Time", "Key", "Value", "Headers"], records, recordCells);
    return empty(
      Number(nextOffset) > Number(offset)
        ? `No records from offset ${count(offset)} to ${count(nextOffset)}.`
        : "No records here yet.",
    );
  }
}
