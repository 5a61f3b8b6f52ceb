import { badge, empty, faint, html, topicLink } from "./dom.js";
import { count, counted, place } from "./text.js";

const MOST_MEMBERS = 200;
const MOST_CHIPS = 200;
// The style sheet has as many.
const HUES = 8;
// How long a partition that has changed hands stands out.
const ARRIVAL_MS = 3000;

// Names that are numbered in a row get different colours.
function hueOf(name) {
  let sum = Number(name.match(/\d{1,9}$/)?.[0] ?? 0);
  for (const character of name.replace(/\d+$/, "")) sum += character.codePointAt(0);
  return `hue-${sum % HUES}`;
}

function recentArrivals(rebalances, now) {
  const recent = rebalances.filter(
    (each) => now - Number(each.startTimeMs) - Number(each.durationMs ?? 0) < ARRIVAL_MS,
  );
  return new Set(recent.flatMap((each) => each.handOffs.map(place)));
}

// One card for each member with the partitions that it has, and one for those that nobody has.
export function partitionMap(members, names, lags, rebalances, now) {
  const lagOf = new Map(lags.map((each) => [place(each), each.records]));
  const arrived = recentArrivals(rebalances, now);
  const leaving = new Set(members.flatMap((member) => member.releasing.map(place)));
  const owned = new Set(members.flatMap((member) => member.partitions.map(place)));

  const chip = (each) => {
    const key = place(each);
    const state = (leaving.has(key) && "leaving") || (arrived.has(key) && owned.has(key) && "arrived") || "";
    return html(
      "span",
      { class: `chip ${state}`, "data-key": key, title: `${key}: lag ${count(lagOf.get(key))}` },
      each.partition,
    );
  };
  const share = (partitions) => [
    [...Map.groupBy(partitions.slice(0, MOST_CHIPS), (each) => each.topic)].map(([topic, each]) => [
      html("p", {}, topicLink(topic)),
      html("div", { class: "chips" }, each.map(chip)),
    ]),
    partitions.length > MOST_CHIPS &&
      html("p", {}, `and ${counted(partitions.length - MOST_CHIPS, "more partition")}`),
  ];
  const lagText = (partitions) =>
    `lag ${count(partitions.reduce((sum, each) => sum + Number(lagOf.get(place(each)) ?? 0), 0))}`;
  const card = (member) => {
    const name = names.of(member.memberId);
    return html(
      "div",
      { class: `member ${hueOf(name)}`, "data-key": member.memberId },
      html(
        "div",
        { class: "title" },
        html("h3", { title: member.memberId }, name),
        faint(`${member.host} · ${lagText(member.partitions)}`),
        member.holdsUpRebalance && badge("holds up a rebalance", "warn"),
      ),
      member.partitions.length > 0 ? share(member.partitions) : html("p", {}, faint("No partitions")),
    );
  };

  const unowned = lags.filter((each) => !owned.has(place(each)));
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
          { class: "member nobody", "data-key": "" },
          html("div", { class: "title" }, html("h3", {}, "Nobody"), faint(lagText(unowned))),
          share(unowned),
        ),
    ),
    members.length > MOST_MEMBERS &&
      empty(
        `These are the first ${MOST_MEMBERS} of ${members.length} members. The table below names each owner.`,
      ),
  ];
}
