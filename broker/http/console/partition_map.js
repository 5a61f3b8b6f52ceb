import { badge, empty, faint, html, topicLink } from "./dom.js";
import { count, counted } from "./text.js";

const MOST_MEMBERS = 200;
const MOST_CHIPS = 200;
const HUES = [217, 150, 28, 280, 345, 185, 75, 250];
// How long a partition that has changed hands stands out.
const ARRIVAL_MS = 3000;

const keyOf = ({ topic, partition }) => `${topic}/${partition}`;

// Names that are numbered in a row get different colours.
function hueOf(name) {
  let sum = Number(name.match(/\d{1,9}$/)?.[0] ?? 0);
  for (const character of name.replace(/\d+$/, "")) sum += character.codePointAt(0);
  return HUES[sum % HUES.length];
}

function byTopic(partitions) {
  const topics = new Map();
  for (const each of partitions.slice(0, MOST_CHIPS))
    topics.set(each.topic, [...(topics.get(each.topic) ?? []), each]);
  return [...topics];
}

function recentArrivals(rebalances, now) {
  const recent = rebalances.filter(
    (each) => now - Number(each.startTimeMs) - Number(each.durationMs ?? 0) < ARRIVAL_MS,
  );
  return new Set(recent.flatMap((each) => each.handOffs.map(keyOf)));
}

// One card for each member with the partitions that it has, and one for those that nobody has.
export function partitionMap(members, lags, rebalances, now) {
  const lagOf = new Map(lags.map((each) => [keyOf(each), each.records]));
  const arrived = recentArrivals(rebalances, now);
  const leaving = new Set(members.flatMap((member) => member.releasing.map(keyOf)));
  const owned = new Set(members.flatMap((member) => member.partitions.map(keyOf)));

  const chip = (each) => {
    const key = keyOf(each);
    const state = (leaving.has(key) && "leaving") || (arrived.has(key) && owned.has(key) && "arrived") || "";
    return html(
      "span",
      { class: `chip ${state}`, title: `${key}: lag ${count(lagOf.get(key))}` },
      each.partition,
    );
  };
  const share = (partitions) => [
    ...byTopic(partitions).map(([topic, each]) => [
      html("p", {}, topicLink(topic)),
      html("div", { class: "chips" }, each.map(chip)),
    ]),
    partitions.length > MOST_CHIPS &&
      html("p", {}, `and ${counted(partitions.length - MOST_CHIPS, "more partition")}`),
  ];
  const lagText = (partitions) =>
    `lag ${count(partitions.reduce((sum, each) => sum + Number(lagOf.get(keyOf(each)) ?? 0), 0))}`;
  const card = (member) => {
    const name = member.clientId || member.memberId;
    const element = html(
      "div",
      { class: "member" },
      html(
        "div",
        { class: "title" },
        html("h3", { title: member.memberId }, name),
        faint(`${member.host} · ${lagText(member.partitions)}`),
        member.holdsUpRebalance && badge("holds up a rebalance", "warn"),
      ),
      member.partitions.length > 0 ? share(member.partitions) : html("p", {}, faint("No partitions")),
    );
    element.style.setProperty("--hue", hueOf(name));
    return element;
  };

  const unowned = lags.filter((each) => !owned.has(keyOf(each)));
  if (members.length === 0 && unowned.length === 0) return empty("The group has no members and no commits.");
  const sorted = [...members].sort((a, b) => a.clientId.localeCompare(b.clientId, "en", { numeric: true }));
  return [
    html(
      "div",
      { class: "members" },
      sorted.slice(0, MOST_MEMBERS).map(card),
      unowned.length > 0 &&
        html(
          "div",
          { class: "member nobody" },
          html("div", { class: "title" }, html("h3", {}, "Nobody"), faint(lagText(unowned))),
          share(unowned),
        ),
    ),
    members.length > MOST_MEMBERS &&
      empty(`These are the first ${MOST_MEMBERS} of ${members.length} members.`),
  ];
}
