import { code, commands, empty, faint, panel, problem, title, topicLink } from "./dom.js";
import { badgeColumn, numberColumn, table, textColumn } from "./table.js";
import { duration, enumWords } from "./text.js";

const TONES = {
  STATE_NOT_COPIED: "bad",
  STATE_STOPPED: "bad",
  STATE_PROMOTING: "warn",
  STATE_COPYING: "good",
};

function progress({ copied, lag }) {
  if (lag === undefined) return undefined;
  return Number(lag) === 0 ? 100 : Math.floor((100 * Number(copied)) / (Number(copied) + Number(lag)));
}

function stateOf({ state, problem: cause }, isPaused) {
  const isHeld = state === "STATE_COPYING" && (isPaused || cause !== "");
  return isHeld ? [isPaused ? "paused" : "waiting", "warn"] : [enumWords(state), TONES[state]];
}

const columns = (isPaused) => [
  textColumn(
    "Topic",
    (topic) => topic.name,
    ({ name, state }) => (state === "STATE_NOT_COPIED" ? name : topicLink(name)),
  ),
  badgeColumn("State", (topic) => stateOf(topic, isPaused)),
  numberColumn("Partitions", (topic) => topic.partitionCount),
  numberColumn("Copied", (topic) => (topic.state === "STATE_PROMOTED" ? undefined : topic.copied)),
  numberColumn("Progress", progress, (percent) => `${percent}%`),
  numberColumn("Lag", (topic) => topic.lag),
  numberColumn("Time left", (topic) => Number(topic.timeLeftMs) || undefined, duration),
  textColumn("Problem", (topic) => topic.problem),
];

function mirrorPanel({ definition: { name, source }, paused, problem: cause, topics, notes }) {
  // Those that need attention come first.
  const sorted = topics.toSorted((a, b) => (b.problem !== "") - (a.problem !== ""));
  return panel(
    [name, " ", faint(`from ${source.brokers.join(", ")}`)],
    cause !== "" && problem(cause),
    topics.length > 0 ? table(`topics of ${name}`, columns(paused), sorted) : empty("It has no topics yet."),
    notes.map((note) => empty(note)),
    commands(["Make its topics writable", "mirror", "promote", name]),
  );
}

const draw = ({ described: { mirrors } }) => [
  title("Mirrors"),
  mirrors.length > 0
    ? mirrors.map(mirrorPanel)
    : panel("", empty("No mirrors yet. ", code("baton mirror create"), " copies another cluster.")),
];

export const mirrorsPage = () => ({ draw });
