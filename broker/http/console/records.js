// The records of a topic: searched, paged and followed.
import { isPassing } from "./ask.js";
import { excerpt } from "./contents.js";
import {
  address,
  button,
  commands,
  controls,
  empty,
  faint,
  html,
  panel,
  problem,
  redraw,
  toggle,
} from "./dom.js";
import { Search } from "./search.js";
import { flagsOf, queryOf, searchForm } from "./search_form.js";
import { grid } from "./table.js";
import { count, counted, dateAndTime, size } from "./text.js";

const PAGE_RECORDS = 25;
const SHOWN_CHARACTERS = 200;
const SHOWN_HEADERS = 3;

const keyOf = ({ partition, offset }) => `${partition}@${offset}`;

export const recordLink = ({ topic, partition, offset }, label) =>
  html("a", { href: address("record", { topic, partition, offset }) }, label);

const headersCell = ({ headers }) => [
  headers
    .slice(0, SHOWN_HEADERS)
    .map(({ name, value }) => html("div", {}, excerpt(name, 40), faint("="), excerpt(value, 60))),
  headers.length > SHOWN_HEADERS && faint(`and ${counted(headers.length - SHOWN_HEADERS, "more header")}`),
];

const valueCell = ({ value, value_bytes }) => [
  excerpt(value, SHOWN_CHARACTERS),
  value_bytes !== undefined && faint(` ${size(value_bytes)}`),
];

const COLUMNS = [
  { heading: "Partition", cell: (record) => record.partition },
  { heading: "Offset", cell: (record) => recordLink(record, record.offset) },
  { heading: "Time", cell: (record) => html("time", {}, dateAndTime(record.timestamp)) },
  { heading: "Key", class: "key", cell: (record) => excerpt(record.key, SHOWN_CHARACTERS) },
  { heading: "Value", class: "wide", cell: valueCell },
  { heading: "Headers", class: "wide", cell: headersCell },
];

export class RecordBrowser {
  #name;
  #fields;
  #topicId;
  // Where each partition's committed records ended: at the last refresh, and before #search began.
  #ends;
  #endsBefore;
  #query;
  #mistake;
  #search;
  // The search of the records that have come since, while it runs.
  #renewal;
  #page = 0;
  #isFollowing = false;

  constructor({ name, ...fields }) {
    this.#name = name;
    this.#fields = fields;
  }

  take({ topic, ends }) {
    this.#ends = ends;
    const search = this.#search;
    if (topic.id !== this.#topicId) {
      this.#topicId = topic.id;
      this.#begin(this.#fields);
    } else if (!search || search.isRunning || this.#renewal) {
      return;
    } else if (search.error) {
      if (isPassing(search.error) && !search.isCancelled) this.#turnTo(this.#page);
    } else if (this.#isFollowing || (search.hasEnded && search.records.length === 0)) {
      this.#renew();
    }
  }

  close() {
    this.#search?.cancel();
    this.#renewal?.cancel();
    this.#search = this.#renewal = undefined;
  }

  #begin(fields) {
    this.close();
    this.#fields = fields;
    history.replaceState(null, "", address("topic", { name: this.#name, ...fields }));
    this.#mistake = undefined;
    this.#isFollowing = false;
    try {
      this.#query = { ...queryOf(fields), max_value_bytes: 4 * SHOWN_CHARACTERS + 4 };
    } catch (error) {
      this.#mistake = error.message;
      return;
    }
    this.#endsBefore = this.#ends;
    this.#search = new Search(this.#name, this.#query);
    this.#turnTo(0);
  }

  #turnTo(page) {
    this.#page = page;
    // One more tells whether there is a next page.
    this.#search.extend((page + 1) * PAGE_RECORDS + 1);
  }

  // Searches only what has come since the last search began, unless the reader has said where to begin.
  async #renew() {
    const { from } = this.#query;
    const old = this.#search;
    const ends = this.#ends;
    const hasNews = Object.keys(ends).some((partition) => ends[partition] !== this.#endsBefore[partition]);
    if (!hasNews && old.notes.length === 0) return;
    const fresh = new Search(this.#name, { ...this.#query, from: from ?? { offsets: this.#endsBefore } });
    this.#renewal = fresh;
    await fresh.extend(PAGE_RECORDS + 1);
    if (this.#renewal !== fresh) return;
    this.#renewal = undefined;
    if (!from) fresh.continues(old, keyOf, PAGE_RECORDS);
    this.#endsBefore = { ...this.#endsBefore, ...ends };
    this.#search = fresh;
    redraw();
  }

  #follow(form) {
    if (this.#isFollowing) {
      this.#isFollowing = false;
      return;
    }
    for (const name of ["from", "before", "order"]) form.elements[name].value = "";
    form.requestSubmit();
    this.#isFollowing = this.#search !== undefined;
  }

  #progress() {
    const { searched, total, records, hasEnded, isRunning, isCancelled, cursor } = this.#search;
    if (this.#isFollowing) return faint("Following the newest records.");
    if (cursor === undefined) return isRunning && faint("Searching…");
    const first = this.#page * PAGE_RECORDS;
    const end = Math.min(first + PAGE_RECORDS, records.length);
    const isFull = records.length > end;
    const covered = hasEnded ? counted(total, "offset") : `${count(searched)} of ${counted(total, "offset")}`;
    return [
      isRunning &&
        !isCancelled &&
        html("progress", { value: searched, max: total, "aria-label": "Searched" }),
      isCancelled && !hasEnded && !isFull && button("Go on", () => this.#turnTo(this.#page)),
      faint(end > first && `Records ${count(first + 1)} to ${count(end)}. `, `Searched ${covered}.`),
    ];
  }

  #results() {
    const { records, notes, error, hasEnded } = this.#search;
    const page = this.#page;
    const shown = records.slice(page * PAGE_RECORDS, (page + 1) * PAGE_RECORDS);
    const hasNext = records.length > (page + 1) * PAGE_RECORDS;
    const isBrowsing = Object.keys(this.#fields).every((name) => name === "order");
    return [
      controls(
        html("span", { class: "status", role: "status" }, this.#progress()),
        !this.#isFollowing &&
          (page > 0 || hasNext) && [
            button("Previous", page > 0 && (() => this.#turnTo(page - 1))),
            button("Next", hasNext && (() => this.#turnTo(page + 1))),
          ],
      ),
      error && problem(error.message),
      notes.map((note) => html("p", { class: "note" }, `Note: ${note}.`)),
      shown.length > 0 && html("div", { class: "records" }, grid(COLUMNS, shown, keyOf)),
      hasEnded && records.length === 0 && empty(isBrowsing ? "No records here yet." : "No record matches."),
      commands(
        ["Find these", "search", this.#name, ...flagsOf(this.#query), "--json"],
        ["Export the topic", "consume", this.#name, "--until-end", "--json"],
      ),
    ];
  }

  draw() {
    const search = this.#search;
    const submitted = (fields) => {
      this.#begin(fields);
      redraw();
    };
    const form = searchForm(
      this.#fields,
      submitted,
      toggle("Follow", this.#isFollowing, () => this.#follow(document.querySelector("form"))),
      button("Cancel", search?.isRunning && !search.isCancelled && (() => search.cancel())),
    );
    return panel("Records", form, search ? this.#results() : problem(this.#mistake));
  }
}
