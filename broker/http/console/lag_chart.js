import { empty, svg } from "./dom.js";
import { clock, count } from "./text.js";

const WIDTH = 560;
const HEIGHT = 300;
const [LEFT, RIGHT, TOP, BOTTOM] = [64, WIDTH - 8, 10, HEIGHT - 26];
const SPAN_MS = 15 * 60_000;

// The least even number of the form 2, 4, 10, 20, 40... that is not below `value`.
function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 10].map((step) => step * power).find((top) => top >= value);
}

// Adds what the page sees each second to the coordinator's sparser memory.
export class LagChart {
  #recordsAt = new Map();

  add(samples) {
    for (const { timeMs, records } of samples) this.#recordsAt.set(Number(timeMs), Number(records));
    const newest = Number(samples.at(-1).timeMs);
    for (const time of this.#recordsAt.keys()) {
      if (time < newest - SPAN_MS) this.#recordsAt.delete(time);
    }
  }

  // `marks` are the times of rebalances.
  draw(marks) {
    const points = [...this.#recordsAt].sort(([a], [b]) => a - b);
    if (points.length < 2) return empty("Measuring…");
    const [first, last] = [points[0][0], points.at(-1)[0]];
    const top = roundedUp(Math.max(...points.map(([, records]) => records)));
    const x = (time) => LEFT + ((time - first) / (last - first)) * (RIGHT - LEFT);
    const y = (records) => BOTTOM - (records / top) * (BOTTOM - TOP);
    const line = points.map(([time, records]) => `${x(time)},${y(records)}`).join(" ");
    const level = (records) => [
      svg("line", { x1: LEFT, x2: RIGHT, y1: y(records), y2: y(records) }),
      svg("text", { x: LEFT - 8, y: y(records) + 4, "text-anchor": "end" }, count(records)),
    ];
    const mark = (time) =>
      svg("line", { class: "mark", x1: x(time), x2: x(time), y1: BOTTOM - 7, y2: BOTTOM });
    return svg(
      "svg",
      {
        class: "chart",
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        role: "img",
        "aria-label": "Lag in records over time",
      },
      [0, top / 2, top].map(level),
      marks.filter((time) => time >= first && time <= last).map(mark),
      svg("polygon", { points: `${LEFT},${BOTTOM} ${line} ${RIGHT},${BOTTOM}` }),
      svg("polyline", { points: line }),
      svg("text", { x: LEFT, y: HEIGHT - 6 }, clock(first)),
      svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 6, "text-anchor": "middle" }, "ticks are rebalances"),
      svg("text", { x: RIGHT, y: HEIGHT - 6, "text-anchor": "end" }, clock(last)),
    );
  }
}
