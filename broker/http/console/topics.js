import {
  badge,
  code,
  commands,
  empty,
  faint,
  figures,
  html,
  panel,
  problem,
  title,
  topicLink,
} from "./dom.js";
import { Rates } from "./rates.js";
import { RecordBrowser } from "./records.js";
import { numberColumn, table, textColumn, topicColumn } from "./table.js";
import { count, counted, enumWords, rate, size } from "./text.js";

const matchOf = (view) => (view.match.length > 0 ? code(view.match.join("; ")) : faint("every record"));

function usageTrouble({ error, silentNodes = [] }) {
  if (error) return problem(`Sizes and rates are missing: ${error.message}`);
  return silentNodes.map((node) => problem(`Sizes and rates leave out node ${node}, which does not answer.`));
}

const VIEW_COLUMNS = [
  topicColumn("View", (topic) => topic.name),
  topicColumn("Source", ({ view }) => view.source),
  textColumn(
    "Match",
    ({ view }) => view.match.join("; "),
    ({ view }) => matchOf(view),
  ),
  numberColumn("Lanes", ({ view }) => view.lanes),
  numberColumn("Partitions", (topic) => topic.partitionCount),
];

export function topicsPage() {
  const rates = new Rates();
  const draw = ({ metadata, usage }) => {
    const stored = metadata.topics.filter((topic) => !topic.view && !topic.internal);
    const views = metadata.topics.filter((topic) => topic.view);
    const columns = [
      topicColumn("Topic", (topic) => topic.name),
      numberColumn("Partitions", (topic) => topic.partitionCount),
      numberColumn("Replicas", (topic) => topic.replicaCount),
      numberColumn("Size", ({ name }) => usage.topics?.[name]?.sizeBytes, size),
      numberColumn("Records/s", ({ name }) => rates.of(name, "recordsIn")),
      numberColumn("Written", ({ name }) => rates.of(name, "bytesIn"), rate),
      numberColumn("Read", ({ name }) => rates.of(name, "bytesOut"), rate),
    ];
    return [
      title("Topics"),
      panel(
        "",
        usageTrouble(usage),
        stored.length > 0
          ? table("topics", columns, stored)
          : empty("No topics yet. Try ", code("baton demo"), "."),
      ),
      panel(
        "Views",
        views.length > 0
          ? table("views", VIEW_COLUMNS, views)
          : empty(
              "No views. ",
              code("baton view create"),
              " filters a topic, or splits it among more consumers.",
            ),
      ),
    ];
  };
  return { take: ({ usage }) => rates.add(usage), draw };
}

function partitionsPanel({ topic, starts, ends, usage }) {
  const leaderOf = ({ leader }) => (leader < 0 ? "offline" : `Node ${leader}`);
  const inSync = ({ replicas, inSyncReplicas }) =>
    inSyncReplicas.length < replicas.length
      ? badge(`${inSyncReplicas.length} of ${replicas.length}`, "warn")
      : inSyncReplicas.join(", ");
  const sizes = usage.topics?.[topic.name]?.partitionBytes;
  const columns = [
    numberColumn("Partition", (each) => each.partition, String),
    textColumn("Leader", leaderOf, (each) => (each.leader < 0 ? badge("offline", "bad") : leaderOf(each))),
    textColumn("In sync", (each) => each.inSyncReplicas.join(", "), inSync),
    numberColumn("Start", ({ partition }) => starts[partition]),
    numberColumn("End", ({ partition }) => ends[partition]),
    ...(topic.view ? [] : [numberColumn("Size", ({ partition }) => sizes?.[partition], size)]),
  ];
  return panel("Partitions", table("partitions", columns, topic.partitions));
}

function settingsPanel(name, { error, settings }) {
  const from = (setting) => enumWords(setting.source) + (setting.hasNoEffect ? " (no effect in Baton)" : "");
  const columns = [
    textColumn("Setting", (setting) => setting.name),
    textColumn(
      "Value",
      (setting) => setting.value,
      (setting) => code(setting.value),
    ),
    textColumn("From", from, (setting) => faint(from(setting))),
  ];
  const isShown = (setting) => !setting.hasNoEffect || setting.source !== "SOURCE_DEFAULT";
  return panel(
    "Settings",
    error ? problem(error.message) : table("settings", columns, settings.filter(isShown)),
    commands(["Change one", "topic", "alter", name, "-c", "retention.ms=7d"]),
  );
}

export function topicPage(parameters) {
  const { name } = parameters;
  const browser = new RecordBrowser(parameters);
  const rates = new Rates();
  const shown = (value, format) => (value === undefined ? "–" : format(value));
  const take = (data) => {
    rates.add(data.usage);
    browser.take(data);
  };
  const draw = (data) => {
    const { view, partitionCount, replicaCount } = data.topic;
    return [
      title(
        name,
        view && badge("view"),
        faint(
          view && ["of ", topicLink(view.source), " · "],
          `${counted(partitionCount, "partition")} · ${counted(replicaCount, "replica")}`,
        ),
      ),
      !view && [
        usageTrouble(data.usage),
        figures(
          ["Size", shown(data.usage.topics?.[name]?.sizeBytes, size)],
          ["Records/s", count(rates.of(name, "recordsIn"))],
          ["Written", shown(rates.of(name, "bytesIn"), rate)],
          ["Read", shown(rates.of(name, "bytesOut"), rate)],
        ),
      ],
      browser.draw(),
      html("div", { class: "pair" }, partitionsPanel(data), settingsPanel(name, data.settings)),
    ];
  };
  return { take, draw, close: () => browser.close() };
}
