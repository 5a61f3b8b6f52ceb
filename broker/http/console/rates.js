// Turns the topics' counters into rates.

const SPAN_MS = 5000;

export class Rates {
  #samples = [];

  add({ topics = {}, silentNodes }) {
    const sample = { time: performance.now(), topics, silent: String(silentNodes) };
    // Sums over different nodes cannot be compared.
    this.#samples = this.#samples.filter((each) => each.silent === sample.silent);
    this.#samples.push(sample);
    while (this.#samples.length > 2 && this.#samples[0].time < sample.time - SPAN_MS) this.#samples.shift();
  }

  // For each second. Undefined until there are two samples, and just after a node has restarted.
  of(topic, counter) {
    const [first, last] = [this.#samples[0], this.#samples.at(-1)];
    const growth = Number(last.topics[topic]?.[counter]) - Number(first.topics[topic]?.[counter]);
    return first !== last && growth >= 0 ? Math.ceil((1000 * growth) / (last.time - first.time)) : undefined;
  }
}
