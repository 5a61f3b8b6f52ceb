import { badge, code, empty, faint, panel, problem, table, title, topicLink } from "./dom.js";
import { count, duration, enumWords } from "./text.js";

const HEADINGS = ["Topic", "State", "#Partitions", "#Copied", "#Progress", "#Lag", "#Time left", "Problem"];
const TONES = {
  STATE_NOT_COPIED: "bad",
  STATE_STOPPED: "bad",
  STATE_PROMOTING: "warn",
  STATE_COPYING: "good",
};

function progress({ copied, lag }) {
  if (lag === undefined) return "–";
  return Number(lag) === 0
    ? "100%"
    : `${Math.floor((100 * Number(copied)) / (Number(copied) + Number(lag)))}%`;
}

function topicCells(topic, isPaused) {
  const isHeld = topic.state === "STATE_COPYING" && (isPaused || topic.problem !== "");
  return [
    topic.state === "STATE_NOT_COPIED" ? topic.name : topicLink(topic.name),
    isHeld
      ? badge(isPaused ? "paused" : "waiting", "warn")
      : badge(enumWords(topic.state), TONES[topic.state]),
    count(topic.partitionCount),
    count(topic.state === "STATE_PROMOTED" ? undefined : topic.copied),
    progress(topic),
    count(topic.lag),
    Number(topic.timeLeftMs) > 0 ? duration(topic.timeLeftMs) : "–",
    topic.problem,
  ];
}

function mirrorPanel({ definition, paused, problem: cause, topics, notes }) {
  // Those that need attention come first.
  const sorted = [...topics].sort((a, b) => (b.problem !== "") - (a.problem !== ""));
  return panel(
    [definition.name, " ", faint(`from ${definition.source.brokers.join(", ")}`)],
    cause !== "" && problem(cause),
    topics.length > 0
      ? table(HEADINGS, sorted, (topic) => topicCells(topic, paused))
      : empty("It has no topics yet."),
    notes.map((note) => empty(note)),
  );
}

export const mirrorsPage =
  () =>
  ({ described: { mirrors } }) => [
    title("Mirrors"),
    ...(mirrors.length > 0
      ? mirrors.map(mirrorPanel)
      : [panel("", empty("No mirrors yet. ", code("baton mirror create"), " copies another cluster."))]),
  ];
