// Shows the page that the address names, and keeps it current.
import { ask } from "./ask.js";
import { clusterPage } from "./cluster.js";
import { empty, html, panel, problem } from "./dom.js";
import { groupPage, groupsPage } from "./groups.js";
import { mirrorsPage } from "./mirrors.js";
import { queuePage, queuesPage } from "./queues.js";
import { topicPage, topicsPage } from "./topics.js";

// `open(parameters)` gives the function that turns the data into elements.
const PAGES = new Map([
  ["/", { section: "cluster", data: "cluster", everyMs: 2000, open: clusterPage }],
  ["/topics", { section: "topics", data: "topics", everyMs: 5000, open: topicsPage }],
  ["/topic", { section: "topics", data: "topic", everyMs: 3000, open: topicPage }],
  ["/groups", { section: "groups", data: "groups", everyMs: 2000, open: groupsPage }],
  ["/group", { section: "groups", data: "group", everyMs: 1000, open: groupPage }],
  ["/queues", { section: "queues", data: "queues", everyMs: 2000, open: queuesPage }],
  ["/queue", { section: "queues", data: "queue", everyMs: 1000, open: queuePage }],
  ["/mirrors", { section: "mirrors", data: "mirrors", everyMs: 2000, open: mirrorsPage }],
]);

const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
let latestVisit = 0;

// An element that a page keeps from one refresh to the next stays in place, and so keeps its focus.
function show(elements) {
  elements.forEach((element, index) => {
    const old = main.children[index];
    if (!old) main.append(element);
    else if (old !== element && !old.isEqualNode(element)) old.replaceWith(element);
  });
  while (main.children.length > elements.length) main.lastElementChild.remove();
}

function showTrouble(message) {
  trouble.textContent = message;
  main.classList.toggle("stale", message !== "");
}

async function visit() {
  const thisVisit = ++latestVisit;
  const [path, query] = (location.hash.slice(1) || "/").split("?");
  const page = PAGES.get(path);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.section === page?.section ? "page" : null;
  }
  showTrouble("");
  main.replaceChildren(
    panel(
      "",
      page ? empty("Loading…") : empty("There is no such page. ", html("a", { href: "#/" }, "Start again.")),
    ),
  );
  if (!page) return;

  const parameters = Object.fromEntries(new URLSearchParams(query));
  const render = page.open(parameters);
  let hasShown = false;
  while (thisVisit === latestVisit) {
    if (!hasShown || !document.hidden) {
      const outcome = await ask(page.data, parameters).catch((error) => error);
      if (thisVisit !== latestVisit) return;
      if (!(outcome instanceof Error)) {
        showTrouble("");
        show(render(outcome));
        hasShown = true;
      } else if (hasShown) {
        showTrouble(`This page is out of date: ${outcome.message}. Trying again.`);
      } else {
        show([panel("This page cannot be shown", problem(outcome.message))]);
      }
    }
    await new Promise((resolve) => setTimeout(resolve, page.everyMs));
  }
}

window.addEventListener("hashchange", visit);
visit();
