// One search of a topic, which the node answers a little at a time.
import { search } from "./ask.js";
import { redraw } from "./dom.js";

export class Search {
  records = [];
  notes = [];
  searched = 0;
  total = 0;
  error;
  isRunning = false;
  isCancelled = false;
  // Undefined before the first answer, and null after the last.
  cursor;
  #topic;
  #query;
  #wanted = 0;

  constructor(topic, query) {
    this.#topic = topic;
    this.#query = query;
  }

  get hasEnded() {
    return this.cursor === null;
  }

  cancel() {
    this.isCancelled = true;
  }

  // Puts what an earlier search of the same topic has found behind its own records, up to `most` in all.
  continues(earlier, keyOf, most) {
    if (!this.hasEnded) return;
    const known = new Set(this.records.map(keyOf));
    const older = earlier.records.filter((record) => !known.has(keyOf(record)));
    this.records.push(...older.slice(0, Math.max(0, most - this.records.length)));
    this.total += earlier.total;
  }

  // Searches on until it has so many records, or there are no more.
  async extend(wanted) {
    this.#wanted = wanted;
    this.isCancelled = false;
    if (this.isRunning) return;
    this.isRunning = true;
    while (!this.hasEnded && !this.isCancelled && this.records.length < this.#wanted) {
      const limit = this.#wanted - this.records.length;
      const page = await search(this.#topic, { ...this.#query, limit, cursor: this.cursor }).catch(
        (error) => error,
      );
      this.error = page instanceof Error ? page : undefined;
      if (this.error) break;
      this.records.push(...page.records);
      this.notes = [...new Set([...this.notes, ...page.notes])];
      this.cursor = page.cursor;
      this.searched = page.searched_offsets;
      this.total = page.total_offsets;
      redraw();
    }
    this.isRunning = false;
    redraw();
  }
}
