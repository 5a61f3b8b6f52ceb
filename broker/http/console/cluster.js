import { badge, faint, figures, panel, table, title, topicLink } from "./dom.js";
import { count, enumWords } from "./text.js";

const TONES = { STATE_SERVING: "good", STATE_DOWN: "bad", STATE_UNREACHABLE: "bad" };

function nodesPanel({ nodes, controllerId }, self) {
  const cells = (node) => [
    [
      `Node ${node.id} `,
      node.id === controllerId && badge("controller"),
      node.id === self && badge("this node"),
    ],
    [badge(enumWords(node.state), TONES[node.state] ?? "warn"), node.draining && badge("drained", "warn")],
    node.version,
    node.address || "–",
    count(node.leaderCount),
    count(node.replicaCount),
  ];
  return panel("Nodes", table(["Node", "State", "Version", "Address", "#Leads", "#Replicas"], nodes, cells));
}

function troubleOf(partition) {
  if (partition.leader < 0) return badge("offline", "bad");
  if (!partition.writable) return badge("unwritable", "bad");
  return badge(partition.target.length > 0 ? "moving" : "under-replicated", "warn");
}

function unsettledPanel({ unsettled, unsettledCount }) {
  const cells = (each) => [
    topicLink(each.topic),
    each.partition,
    troubleOf(each),
    each.replicas.join(", "),
    each.inSyncReplicas.join(", ") || "–",
  ];
  const headings = ["Topic", "#Partition", "State", "Replicas", "In sync"];
  return panel("Partitions that need attention", table(headings, unsettled, cells, Number(unsettledCount)));
}

function damagePanels({ nodes }) {
  const ranges = nodes.flatMap((node) => (node.disk?.damage ?? []).map((range) => ({ node, range })));
  const cells = ({ node, range }) => [
    topicLink(range.topic),
    range.partition,
    `${range.firstOffset} to ${range.lastOffset}`,
    node.id,
    range.lost ? badge("lost", "bad") : badge("awaiting repair", "warn"),
  ];
  const headings = ["Topic", "#Partition", "Offsets", "#Node", "State"];
  return ranges.length > 0 ? [panel("Damaged records", table(headings, ranges, cells))] : [];
}

function problemPanels({ problems = [] }) {
  const cells = (problem) => [
    badge(problem.kind.replaceAll("_", " "), "bad"),
    problem.node < 0 ? "–" : problem.node,
    problem.cause,
    problem.remedy,
  ];
  const headings = ["Problem", "#Node", "Cause", "Remedy"];
  return problems.length > 0 ? [panel("Problems", table(headings, problems, cells))] : [];
}

export const clusterPage =
  () =>
  ({ status, self }) => {
    const serving = status.nodes.filter((node) => node.state === "STATE_SERVING").length;
    const watched = (label, number, tone) => [label, count(number), Number(number) > 0 ? tone : ""];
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
      ...problemPanels(status),
      nodesPanel(status, self),
      ...(status.unsettled.length > 0 ? [unsettledPanel(status)] : []),
      ...damagePanels(status),
    ];
  };
