import { badge, code, empty, faint, figures, html, panel, problem, table, title, topicLink } from "./dom.js";
import { bytesText, count, duration } from "./text.js";

const COUNT_HEADINGS = ["#Waiting", "#Held", "#Retrying", "#Dead", "#Oldest job"];

const queueLink = (name) => html("a", { href: `#/queue?${new URLSearchParams({ name })}` }, name);

const oldestAge = ({ oldestTimestampMs }) =>
  oldestTimestampMs === undefined ? "–" : duration(Math.max(0, Date.now() - Number(oldestTimestampMs)));

const countCells = (jobs = {}) => [
  ...[jobs.waiting, jobs.held, jobs.retrying, jobs.dead].map(count),
  oldestAge(jobs),
];

function stateBadge({ troubledPartitions, paused, workerCount }) {
  if (paused) return badge("paused", "warn");
  if (troubledPartitions > 0) return badge("held up", "bad");
  return workerCount > 0 ? badge("running", "good") : badge("no workers");
}

export const queuesPage =
  () =>
  ({ list: { queues } }) => {
    const cells = (each) => [
      queueLink(each.name),
      stateBadge(each),
      each.keyOrder ? "key" : "none",
      count(each.workerCount),
      ...countCells(each.jobs),
    ];
    return [
      title("Queues"),
      panel(
        "",
        queues.length > 0
          ? table(["Queue", "State", "Order", "#Workers", ...COUNT_HEADINGS], queues, cells)
          : empty("No queues yet. Try ", code("baton demo"), "."),
      ),
    ];
  };

function troubleOf({ topic, partition, error, stalled, problem: cause }) {
  const words = error?.message || cause || (stalled && "it has no job to hand out and can track no more");
  return words ? problem(`${topic}/${partition}: ${words}`) : false;
}

function whyBlocked({ state, timeLeftMs, worker, reason }) {
  if (state === "JOB_STATE_HELD") return `held by ${worker}`;
  const wait = state === "JOB_STATE_RETRYING" ? `retry in ${duration(timeLeftMs)}` : "awaits its dead letter";
  return reason === "" ? wait : `${wait}: ${reason}`;
}

function blockedPanel(partitions) {
  const blocked = partitions.flatMap(({ topic, partition, blockedKeys }) =>
    blockedKeys.map((each) => ({ ...each, job: `${topic}/${partition}@${each.offset}` })),
  );
  // Failing keys come first, since a key that is held is usually just busy.
  const isHeld = (each) => each.state === "JOB_STATE_HELD";
  blocked.sort((a, b) => isHeld(a) - isHeld(b) || b.waiting - a.waiting);
  const cells = (each) => [
    each.key === undefined ? faint("hidden") : bytesText(each.key),
    count(each.waiting),
    each.job,
    count(each.deliveryCount),
    whyBlocked(each),
  ];
  return panel(
    "Blocked keys",
    blocked.length > 0
      ? table(["Key", "#Waiting", "First job", "#Deliveries", "Why"], blocked, cells)
      : empty("No job waits for an earlier one of its key."),
  );
}

function deadLetterNote({ jobs, deadLetterTopic }) {
  if (Number(jobs.dead) === 0 || deadLetterTopic === "") return false;
  return empty(
    "The dead letters are in ",
    topicLink(deadLetterTopic),
    ". ",
    code("baton queue redrive"),
    " offers them again.",
  );
}

export const queuePage =
  () =>
  ({ described: { queue } }) => {
    const { jobs, partitions, workers } = queue;
    const partitionCells = (each) => [topicLink(each.topic), each.partition, ...countCells(each.jobs)];
    return [
      title(queue.name, stateBadge(queue), queue.keyOrder && badge("key order")),
      figures(
        ["Waiting", count(jobs.waiting)],
        ["Held", count(jobs.held)],
        ["Awaiting a retry", count(jobs.retrying)],
        ["Dead letters", count(jobs.dead), Number(jobs.dead) > 0 ? "warn" : ""],
        ["Oldest job", oldestAge(jobs)],
      ),
      panel(
        "Partitions",
        partitions.map(troubleOf),
        table(["Topic", "#Partition", ...COUNT_HEADINGS], partitions, partitionCells),
        deadLetterNote(queue),
      ),
      ...(queue.keyOrder ? [blockedPanel(partitions)] : []),
      panel(
        "Workers",
        workers.length > 0
          ? table(["Client", "Host", "Id"], workers, (each) => [each.clientId, each.host, each.id])
          : empty("It has no workers."),
      ),
    ];
  };
