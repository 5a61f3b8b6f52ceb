import { excerpt, textOf } from "./contents.js";
import {
  address,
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
import { recordLink } from "./records.js";
import { badgeColumn, numberColumn, table, textColumn, topicColumn } from "./table.js";
import { count, duration, place } from "./text.js";

const oldestAge = (jobs) =>
  jobs?.oldestTimestampMs && Math.max(0, Date.now() - Number(jobs.oldestTimestampMs));

const COUNT_COLUMNS = [
  numberColumn("Waiting", ({ jobs }) => jobs?.waiting),
  numberColumn("Held", ({ jobs }) => jobs?.held),
  numberColumn("Retrying", ({ jobs }) => jobs?.retrying),
  numberColumn("Dead", ({ jobs }) => jobs?.dead),
  numberColumn("Oldest job", ({ jobs }) => oldestAge(jobs), duration),
];

function stateOf({ troubledPartitions, paused, workerCount }) {
  if (paused) return ["paused", "warn"];
  if (troubledPartitions > 0) return ["held up", "bad"];
  return workerCount > 0 ? ["running", "good"] : ["no workers"];
}

const QUEUE_COLUMNS = [
  textColumn(
    "Queue",
    (queue) => queue.name,
    ({ name }) => html("a", { href: address("queue", { name }) }, name),
  ),
  badgeColumn("State", stateOf),
  textColumn("Order", (queue) => (queue.keyOrder ? "key" : "none")),
  numberColumn("Workers", (queue) => queue.workerCount),
  ...COUNT_COLUMNS,
];

const drawQueues = ({ list: { queues } }) => [
  title("Queues"),
  panel(
    "",
    queues.length > 0
      ? table("queues", QUEUE_COLUMNS, queues)
      : empty("No queues yet. Try ", code("baton demo"), "."),
  ),
];

export const queuesPage = () => ({ draw: drawQueues });

function troubleOf(partition) {
  const { error, stalled, problem: cause } = partition;
  const words = error?.message || cause || (stalled && "it has no job to hand out and can track no more");
  return words && problem(`${place(partition)}: ${words}`);
}

function whyBlocked({ state, timeLeftMs, worker, reason }) {
  if (state === "JOB_STATE_HELD") return `held by ${worker}`;
  const wait = state === "JOB_STATE_RETRYING" ? `retry in ${duration(timeLeftMs)}` : "awaits its dead letter";
  return reason === "" ? wait : `${wait}: ${reason}`;
}

function blockedPanel(partitions) {
  const blocked = partitions.flatMap(({ topic, partition, blockedKeys }) =>
    blockedKeys.map((each) => ({ ...each, topic, partition })),
  );
  // Failing keys come first, since a key that is held is usually just busy.
  const isHeld = (each) => each.state === "JOB_STATE_HELD";
  blocked.sort((a, b) => isHeld(a) - isHeld(b) || b.waiting - a.waiting);
  const job = (each) => `${place(each)}@${each.offset}`;
  const columns = [
    textColumn(
      "Key",
      ({ key = "" }) => textOf({ base64: key }),
      ({ key }) => (key === undefined ? faint("hidden") : excerpt({ base64: key }, 200)),
    ),
    numberColumn("Waiting", (each) => each.waiting),
    textColumn("First job", job, (each) => recordLink(each, job(each))),
    numberColumn("Deliveries", (each) => each.deliveryCount),
    textColumn("Why", whyBlocked),
  ];
  return panel(
    "Blocked keys",
    blocked.length > 0
      ? table("keys", columns, blocked)
      : empty("No job waits for an earlier one of its key."),
  );
}

const deadLetterNote = ({ jobs, deadLetterTopic }) =>
  Number(jobs.dead) > 0 &&
  deadLetterTopic &&
  empty("The dead letters are in ", topicLink(deadLetterTopic), ".");

const PARTITION_COLUMNS = [
  topicColumn("Topic", (each) => each.topic),
  numberColumn("Partition", (each) => each.partition, String),
  ...COUNT_COLUMNS,
];

const WORKER_COLUMNS = [
  textColumn("Client", (worker) => worker.clientId),
  textColumn("Host", (worker) => worker.host),
  textColumn("Id", (worker) => worker.id),
];

function drawQueue({ described: { queue } }) {
  const { name, jobs, partitions, workers } = queue;
  return [
    title(name, badge(...stateOf(queue)), queue.keyOrder && badge("key order")),
    figures(
      ["Waiting", count(jobs.waiting)],
      ["Held", count(jobs.held)],
      ["Awaiting a retry", count(jobs.retrying)],
      ["Dead letters", count(jobs.dead), Number(jobs.dead) > 0 && "warn"],
      ["Oldest job", oldestAge(jobs) === undefined ? "–" : duration(oldestAge(jobs))],
    ),
    queue.keyOrder && blockedPanel(partitions),
    panel(
      "Partitions",
      partitions.map(troubleOf),
      table("partitions", PARTITION_COLUMNS, partitions, place),
      deadLetterNote(queue),
    ),
    panel(
      "Workers",
      workers.length > 0
        ? table("workers", WORKER_COLUMNS, workers, (worker) => worker.id)
        : empty("It has no workers."),
    ),
    commands(
      ["Offer the dead letters again", "queue", "redrive", name],
      queue.paused ? ["Resume it", "queue", "resume", name] : ["Pause it", "queue", "pause", name],
    ),
  ];
}

export const queuePage = () => ({ draw: drawQueue });
