import { badge, code, commands, faint, figures, panel, title } from "./dom.js";
import { badgeColumn, numberColumn, omitted, table, textColumn, topicColumn } from "./table.js";
import { count, enumWords, place } from "./text.js";

const TONES = { STATE_SERVING: "good", STATE_DOWN: "bad", STATE_UNREACHABLE: "bad" };

function nodesPanel({ nodes, controllerId }, self) {
  const name = (node) => [
    `Node ${node.id} `,
    node.id === controllerId && badge("controller"),
    node.id === self && badge("this node"),
  ];
  const state = (node) => [
    badge(enumWords(node.state), TONES[node.state] ?? "warn"),
    node.draining && badge("drained", "warn"),
  ];
  const columns = [
    textColumn("Node", (node) => `Node ${node.id}`, name),
    textColumn("State", (node) => enumWords(node.state), state),
    textColumn("Version", (node) => node.version),
    textColumn("Address", (node) => node.address || "–"),
    numberColumn("Leads", (node) => node.leaderCount),
    numberColumn("Replicas", (node) => node.replicaCount),
  ];
  return panel(
    "Nodes",
    table("nodes", columns, nodes),
    nodes.length > 1 && commands(["Even the nodes out", "cluster", "balance"]),
  );
}

function troubleOf(partition) {
  if (partition.leader < 0) return ["offline", "bad"];
  if (!partition.writable) return ["unwritable", "bad"];
  return [partition.target.length > 0 ? "moving" : "under-replicated", "warn"];
}

const PLACE_COLUMNS = [
  topicColumn("Topic", (each) => each.topic),
  numberColumn("Partition", (each) => each.partition, String),
];

function unsettledPanel({ unsettled, unsettledCount }) {
  const columns = [
    ...PLACE_COLUMNS,
    badgeColumn("State", troubleOf),
    textColumn("Replicas", (each) => each.replicas.join(", ")),
    textColumn("In sync", (each) => each.inSyncReplicas.join(", ") || "–"),
  ];
  return panel(
    "Partitions that need attention",
    table("partitions", columns, unsettled, place),
    omitted(unsettled.length, unsettledCount, [code("baton topic describe"), " shows all of a topic."]),
  );
}

function damagePanel({ nodes }) {
  const ranges = nodes.flatMap((node) =>
    (node.disk?.damage ?? []).map((range) => ({ ...range, node: node.id })),
  );
  const columns = [
    ...PLACE_COLUMNS,
    textColumn("Offsets", (range) => `${range.firstOffset} to ${range.lastOffset}`),
    numberColumn("Node", (range) => range.node, String),
    badgeColumn("State", (range) => (range.lost ? ["lost", "bad"] : ["awaiting repair", "warn"])),
  ];
  return ranges.length > 0 && panel("Damaged records", table("damage", columns, ranges, place));
}

function problemsPanel({ problems = [] }) {
  const columns = [
    badgeColumn("Problem", (problem) => [problem.kind.replaceAll("_", " "), "bad"]),
    numberColumn("Node", ({ node }) => (node < 0 ? undefined : node), String),
    textColumn("Cause", (problem) => problem.cause),
    textColumn("Remedy", (problem) => problem.remedy),
  ];
  return problems.length > 0 && panel("Problems", table("problems", columns, problems));
}

function draw({ status, self }) {
  const serving = status.nodes.filter((node) => node.state === "STATE_SERVING").length;
  const watched = (label, number, tone) => [label, count(number), Number(number) > 0 && tone];
  return [
    title("Cluster", faint(status.clusterId)),
    figures(
      [
        "Nodes serving",
        `${serving} of ${status.nodes.length}`,
        serving < status.nodes.length ? "warn" : "good",
      ],
      ["Partitions", count(status.partitionCount)],
      watched("Offline", status.offlineCount, "bad"),
      watched("Unwritable", status.unwritableCount, "bad"),
      watched("Under-replicated", status.underReplicatedCount, "warn"),
      watched("Moving", status.movingCount, "warn"),
    ),
    problemsPanel(status),
    nodesPanel(status, self),
    status.unsettled.length > 0 && unsettledPanel(status),
    damagePanel(status),
  ];
}

export const clusterPage = () => ({ draw });
