import { badge, code, empty, faint, figures, groupLink, html, panel, problem, table, title } from "./dom.js";
import { LagChart } from "./lag_chart.js";
import { partitionMap } from "./partition_map.js";
import { clock, count, counted, duration, enumWords } from "./text.js";

const TONES = { GROUP_STATE_STABLE: "good", GROUP_STATE_EMPTY: "" };

const stateBadge = (state) => badge(enumWords(state), TONES[state] ?? "warn");

export const groupsPage = () => (byNode) => {
  const answers = Object.entries(byNode);
  const groups = answers.flatMap(([node, answer]) =>
    (answer.groups ?? []).map((group) => ({ ...group, node })),
  );
  groups.sort((a, b) => a.group.localeCompare(b.group));
  const cells = (each) => [
    groupLink(each.group),
    stateBadge(each.state),
    enumWords(each.type),
    `Node ${each.node}`,
    count(each.memberCount),
    count(each.lag),
  ];
  return [
    title("Groups"),
    panel(
      "",
      answers
        .filter(([, answer]) => answer.error)
        .map(([node, { error }]) => problem(`The groups of node ${node} are missing: ${error.message}`)),
      groups.length > 0
        ? table(["Group", "State", "Protocol", "Coordinator", "#Members", "#Lag"], groups, cells)
        : empty("No groups yet. Try ", code("baton demo"), "."),
    ),
  ];
};

// A member's id is its client id and 22 random characters, which say nothing to a reader.
const shortened = (text) => text.replace(/(?<=[^\s'])-[\w-]{22}(?='|$)/g, "");

function rebalanceEntry(rebalance, opened) {
  const { number, startTimeMs, durationMs, causes, causeCount, handOffs, handOffCount, longestWaitMs } =
    rebalance;
  const facts = [
    `${counted(handOffCount, "partition")} moved`,
    handOffCount > 0 && `longest wait ${duration(longestWaitMs)}`,
    durationMs === undefined ? "not finished" : counted(rebalance.memberCount, "member"),
  ];
  const others = causeCount > 1 ? ` and ${counted(causeCount - 1, "other cause")}` : "";
  const owner = (id) => (id === "" ? faint("nobody") : shortened(id));
  const cells = (each) => [
    `${each.topic}/${each.partition}`,
    owner(each.fromMemberId),
    owner(each.toMemberId),
    duration(each.waitedMs),
  ];
  const toggle = (event) => (event.target.open ? opened.add(number) : opened.delete(number));
  return html(
    "details",
    { open: opened.has(number) && "", toggle },
    html(
      "summary",
      {},
      html("time", {}, faint(clock(startTimeMs))),
      ` ${shortened(causes[0] ?? "")}${others}`,
      faint(facts.filter(Boolean).join(" · ")),
    ),
    causes.slice(1).map((cause) => html("div", {}, shortened(cause))),
    handOffs.length > 0 && table(["Partition", "From", "To", "#Waited"], handOffs, cells, handOffCount),
  );
}

// One row for each open transaction, however many partitions it holds up.
function transactionsPanel(partitions, now) {
  const byProducer = new Map();
  for (const { heldUpBy, topic, partition } of partitions.filter((each) => each.heldUpBy)) {
    const row = byProducer.get(heldUpBy.producerId) ?? { ...heldUpBy, partitions: [] };
    row.partitions.push(`${topic}/${partition}`);
    byProducer.set(heldUpBy.producerId, row);
  }
  const cells = ({ transactionalId, producerId, startTimeMs, partitions: [first, ...others] }) => [
    transactionalId || `Producer ${producerId}`,
    first + (others.length > 0 ? ` and ${counted(others.length, "other partition")}` : ""),
    startTimeMs === undefined ? "–" : duration(Math.max(0, now - Number(startTimeMs))),
  ];
  const rows = [...byProducer.values()];
  if (rows.length === 0) return [];
  return [panel("Waiting for transactions", table(["Transaction", "Holds up", "#Open for"], rows, cells))];
}

export function groupPage({ id }) {
  const chart = new LagChart();
  const opened = new Set();
  const chartBox = html("div", {});
  const timeline = html("div", { class: "timeline" });
  const lower = html(
    "div",
    { class: "pair" },
    panel("Lag in records", chartBox),
    panel("Rebalances", timeline),
  );
  let shownHistory;

  return ({ group, coordinator, lag, history }) => {
    const rebalances = history.rebalances ?? [];
    const latest = lag.samples?.at(-1);
    if (latest) chart.add(lag.samples);
    chartBox.replaceChildren(
      lag.error ? problem(lag.error.message) : chart.draw(rebalances.map((each) => Number(each.startTimeMs))),
    );
    if (JSON.stringify(history) !== shownHistory) {
      shownHistory = JSON.stringify(history);
      const entries = rebalances.map((each) => rebalanceEntry(each, opened)).reverse();
      const nothing = history.error ? problem(history.error.message) : empty("No rebalances yet.");
      timeline.replaceChildren(...(entries.length > 0 ? entries : [nothing]));
    }
    const uncounted = (lag.partitions ?? []).filter((each) => each.records === undefined).length;
    const now = Number(latest?.timeMs ?? Date.now());
    const facts = [
      `${enumWords(group.type)} protocol`,
      group.protocolName && `${group.protocolName} assignor`,
      `coordinated by node ${coordinator}`,
    ];
    return [
      title(
        id,
        stateBadge(group.state),
        group.paused && badge("paused", "warn"),
        uncounted > 0 && badge(`${counted(uncounted, "partition")} not counted`, "bad"),
        faint(facts.filter(Boolean).join(" · ")),
      ),
      figures(
        ["Members", count(group.members.length)],
        ["Partitions", count(lag.partitions?.length)],
        ["Lag", count(latest?.records)],
        ["Behind by", latest ? duration(latest.delayMs) : "–"],
        ["Rebalances", count(rebalances.at(-1)?.number ?? 0)],
      ),
      panel(
        [
          "Partitions by member ",
          html("small", {}, faint("solid: just arrived · dashed: being handed over")),
        ],
        partitionMap(group.members, lag.partitions ?? [], rebalances, now),
      ),
      ...transactionsPanel(lag.partitions ?? [], now),
      lower,
    ];
  };
}
