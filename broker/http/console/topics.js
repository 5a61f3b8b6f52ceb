import { badge, code, empty, faint, html, panel, problem, table, title, topicLink } from "./dom.js";
import { RecordBrowser } from "./records.js";
import { count, counted, enumWords } from "./text.js";

const matchOf = (view) => (view.match.length > 0 ? code(view.match.join("; ")) : faint("every record"));

export const topicsPage =
  () =>
  ({ metadata }) => {
    const stored = metadata.topics.filter((topic) => !topic.view && !topic.internal);
    const views = metadata.topics.filter((topic) => topic.view);
    const topicCells = (topic) => [topicLink(topic.name), count(topic.partitionCount), topic.replicaCount];
    const viewCells = ({ name, view, partitionCount }) => [
      topicLink(name),
      topicLink(view.source),
      matchOf(view),
      view.lanes,
      count(partitionCount),
    ];
    return [
      title("Topics"),
      panel(
        "",
        stored.length > 0
          ? table(["Topic", "#Partitions", "#Replicas"], stored, topicCells)
          : empty("No topics yet. Try ", code("baton demo"), "."),
      ),
      panel(
        "Views",
        views.length > 0
          ? table(["View", "Source", "Match", "#Lanes", "#Partitions"], views, viewCells)
          : empty(
              "No views. ",
              code("baton view create"),
              " filters a topic, or splits it among more consumers.",
            ),
      ),
    ];
  };

function partitionsPanel({ topic, starts, ends }) {
  const cells = ({ partition, leader, replicas, inSyncReplicas }) => [
    partition,
    leader < 0 ? badge("offline", "bad") : `Node ${leader}`,
    inSyncReplicas.length < replicas.length
      ? badge(`${inSyncReplicas.length} of ${replicas.length}`, "warn")
      : inSyncReplicas.join(", "),
    count(starts[partition]),
    count(ends[partition]),
  ];
  return panel(
    "Partitions",
    table(
      ["#Partition", "Leader", "In sync", "#Start", "#End"],
      topic.partitions,
      cells,
      topic.partitionCount,
    ),
  );
}

function settingsPanel({ error, settings }) {
  const from = (setting) => enumWords(setting.source) + (setting.hasNoEffect ? " (no effect in Baton)" : "");
  const cells = (setting) => [setting.name, code(setting.value), faint(from(setting))];
  const isShown = (setting) => !setting.hasNoEffect || setting.source !== "SOURCE_DEFAULT";
  return panel(
    "Settings",
    error ? problem(error.message) : table(["Setting", "Value", "From"], settings.filter(isShown), cells),
  );
}

export function topicPage({ name }) {
  const browser = new RecordBrowser(name);
  return (data) => {
    const { view, partitionCount, replicaCount } = data.topic;
    browser.update(data);
    return [
      title(
        name,
        view && badge("view"),
        faint(
          view && ["of ", topicLink(view.source), " · "],
          `${counted(partitionCount, "partition")} · ${counted(replicaCount, "replica")}`,
        ),
      ),
      browser.element,
      html("div", { class: "pair" }, partitionsPanel(data), settingsPanel(data.settings)),
    ];
  };
}
