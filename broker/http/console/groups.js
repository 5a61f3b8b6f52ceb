import {
  address,
  badge,
  code,
  commands,
  empty,
  faint,
  figures,
  groupLink,
  html,
  panel,
  problem,
  title,
} from "./dom.js";
import { LagChart } from "./lag_chart.js";
import { MemberNames } from "./member_names.js";
import { partitionMap } from "./partition_map.js";
import { badgeColumn, numberColumn, omitted, table, textColumn, topicColumn } from "./table.js";
import { clock, count, counted, duration, enumWords, place } from "./text.js";

const TONES = { GROUP_STATE_STABLE: "good", GROUP_STATE_EMPTY: "" };

const stateOf = ({ state }) => [enumWords(state), TONES[state] ?? "warn"];

const GROUP_COLUMNS = [
  textColumn(
    "Group",
    (each) => each.group,
    (each) => groupLink(each.group),
  ),
  badgeColumn("State", stateOf),
  textColumn("Protocol", (each) => enumWords(each.type)),
  textColumn("Coordinator", (each) => `Node ${each.node}`),
  numberColumn("Members", (each) => each.memberCount),
  numberColumn("Lag", (each) => each.lag),
  numberColumn("Behind by", (each) => each.delayMs, duration),
];

function drawGroups(byNode) {
  const answers = Object.entries(byNode);
  const groups = answers.flatMap(([node, answer]) =>
    (answer.groups ?? []).map((group) => ({ ...group, node })),
  );
  groups.sort((a, b) => a.group.localeCompare(b.group));
  return [
    title("Groups"),
    panel(
      "",
      answers
        .filter(([, answer]) => answer.error)
        .map(([node, { error }]) => problem(`The groups of node ${node} are missing: ${error.message}`)),
      groups.length > 0
        ? table("groups", GROUP_COLUMNS, groups)
        : empty("No groups yet. Try ", code("baton demo"), "."),
    ),
  ];
}

export const groupsPage = () => ({ draw: drawGroups });

function rebalanceEntry(rebalance, names) {
  const { number, startTimeMs, durationMs, causes, causeCount, handOffs, handOffCount, longestWaitMs } =
    rebalance;
  const facts = [
    `${counted(handOffCount, "partition")} moved`,
    handOffCount > 0 && `longest wait ${duration(longestWaitMs)}`,
    durationMs === undefined ? "not finished" : counted(rebalance.memberCount, "member"),
  ];
  const others = causeCount > 1 ? ` and ${counted(causeCount - 1, "other cause")}` : "";
  const owner = (id) => (id === "" ? "nobody" : names.of(id));
  const columns = [
    textColumn("Partition", place),
    textColumn("From", (each) => owner(each.fromMemberId)),
    textColumn("To", (each) => owner(each.toMemberId)),
    numberColumn("Waited", (each) => each.waitedMs, duration),
  ];
  return html(
    "details",
    { "data-key": number },
    html(
      "summary",
      {},
      html("time", {}, faint(clock(startTimeMs))),
      ` ${names.within(causes[0] ?? "")}${others}`,
      faint(facts.filter(Boolean).join(" · ")),
    ),
    causes.slice(1).map((cause) => html("div", {}, names.within(cause))),
    handOffs.length > 0 && table(`rebalance ${number}`, columns, handOffs),
    omitted(handOffs.length, handOffCount),
  );
}

function rebalancesPanel({ rebalances, error }, names) {
  if (error) return panel("Rebalances", problem(error.message));
  const entries = rebalances.map((each) => rebalanceEntry(each, names)).reverse();
  return panel(
    "Rebalances",
    entries.length > 0 ? html("div", { class: "timeline" }, entries) : empty("No rebalances yet."),
  );
}

// One row for each open transaction, however many partitions it holds up.
function transactionsPanel(partitions, now) {
  const held = partitions.filter((each) => each.heldUpBy);
  const rows = [...Map.groupBy(held, (each) => each.heldUpBy.producerId).values()];
  const others = (row) => (row.length > 1 ? ` and ${counted(row.length - 1, "other partition")}` : "");
  const age = ({ startTimeMs }) => startTimeMs && Math.max(0, now - Number(startTimeMs));
  const columns = [
    textColumn(
      "Transaction",
      ([{ heldUpBy }]) => heldUpBy.transactionalId || `Producer ${heldUpBy.producerId}`,
    ),
    textColumn("Holds up", (row) => place(row[0]) + others(row)),
    numberColumn("Open for", ([{ heldUpBy }]) => age(heldUpBy), duration),
  ];
  return rows.length > 0 && panel("Waiting for transactions", table("transactions", columns, rows));
}

const nextRecordsLink = ({ topic, partition }, from) =>
  html("a", { href: address("topic", { name: topic, partition, from, order: "oldest" }) }, count(from));

// The partitions that could not be counted come first, and then those with the most lag.
function partitionsPanel(group, partitions, names) {
  const owners = new Map(
    group.members.flatMap((member) => member.partitions.map((each) => [place(each), member])),
  );
  const owner = (each) => (owners.has(place(each)) ? names.of(owners.get(place(each)).memberId) : "nobody");
  const lagOf = ({ records }) => Number(records ?? Number.MAX_SAFE_INTEGER);
  const ageOf = (each) => (each.records === undefined || each.delayIsUnknown ? undefined : each.delayMs);
  const next = (offset, each) => (lagOf(each) > 0 ? nextRecordsLink(each, offset) : count(offset));
  const columns = [
    topicColumn("Topic", (each) => each.topic),
    numberColumn("Partition", (each) => each.partition, String),
    textColumn("Owner", owner),
    numberColumn("Offset", (each) => each.committedOffset, next),
    numberColumn("End", (each) => each.highWatermark),
    numberColumn(
      "Lag",
      (each) => each.records,
      (lag, { estimatedFrom }) => (estimatedFrom === undefined ? "" : "~") + count(lag),
    ),
    numberColumn("Behind by", ageOf, duration),
  ];
  const worstFirst = partitions.toSorted((a, b) => lagOf(b) - lagOf(a) || b.delayMs - a.delayMs);
  return partitions.length > 0 && panel("Partitions", table("partitions", columns, worstFirst, place));
}

export function groupPage({ id }) {
  const chart = new LagChart();
  const take = ({ lag }) => lag.samples?.length > 0 && chart.add(lag.samples);
  const draw = ({ group, coordinator, lag, history }) => {
    const { partitions = [] } = lag;
    const { rebalances = [] } = history;
    const names = new MemberNames(group.members);
    const latest = lag.samples?.at(-1);
    const uncounted = partitions.filter((each) => each.records === undefined).length;
    const now = Number(latest?.timeMs ?? Date.now());
    const facts = [
      `${enumWords(group.type)} protocol`,
      group.protocolName && `${group.protocolName} assignor`,
      `coordinated by node ${coordinator}`,
    ];
    const marks = rebalances.map((each) => Number(each.startTimeMs));
    return [
      title(
        id,
        badge(...stateOf(group)),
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
        ["Partitions by member", html("small", {}, faint("solid: just arrived · dashed: being handed over"))],
        partitionMap(group.members, names, partitions, rebalances, now),
      ),
      transactionsPanel(partitions, now),
      html(
        "div",
        { class: "pair" },
        panel("Lag in records", lag.error ? problem(lag.error.message) : chart.draw(marks)),
        rebalancesPanel(history, names),
      ),
      partitionsPanel(group, partitions, names),
      commands(
        ["Preview reading the last hour again", "group", "seek", id, "--to", "1h", "--dry-run"],
        group.paused ? ["Resume it", "group", "resume", id] : ["Pause it", "group", "pause", id],
      ),
    ];
  };
  return { take, draw };
}
