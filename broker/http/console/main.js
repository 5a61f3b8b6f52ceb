// Shows the page that the address names, and keeps it current.
import { ask, isPassing } from "./ask.js";
import { clusterPage } from "./cluster.js";
import { empty, html, panel, present, problem } from "./dom.js";
import { groupPage, groupsPage } from "./groups.js";
import { mirrorsPage } from "./mirrors.js";
import { patch } from "./patch.js";
import { queuePage, queuesPage } from "./queues.js";
import { loadRecord, recordPage } from "./record.js";
import { forgetChoices } from "./table.js";
import { clock } from "./text.js";
import { topicPage, topicsPage } from "./topics.js";

// `open(parameters)` gives the page: `draw(data)` makes its elements, and is called as often as needed. If it has
// them, `take(data)` is called once with each answer, and `close()` when the page is no longer shown.
const route = (section, everyMs, open, load) => ({ section, everyMs, open, load });
const data = (name) => (parameters) => ask(name, parameters);
const ROUTES = new Map([
  ["/", route("cluster", 2000, clusterPage, data("cluster"))],
  ["/topics", route("topics", 3000, topicsPage, data("topics"))],
  ["/topic", route("topics", 1000, topicPage, ({ name = "" }) => ask("topic", { name }))],
  ["/record", route("topics", 5000, recordPage, loadRecord)],
  ["/groups", route("groups", 2000, groupsPage, data("groups"))],
  ["/group", route("groups", 1000, groupPage, data("group"))],
  ["/queues", route("queues", 2000, queuesPage, data("queues"))],
  ["/queue", route("queues", 1000, queuePage, data("queue"))],
  ["/mirrors", route("mirrors", 2000, mirrorsPage, data("mirrors"))],
]);

// How long an answer may take before the page says that it is out of date.
const SLOW_MS = 3000;

const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
const show = (...elements) => patch(main, present(elements));

function showTrouble(message) {
  if (trouble.textContent !== message) trouble.textContent = message;
  main.classList.toggle("stale", message !== "");
}

function addressed() {
  const [path, query] = (location.hash.slice(1) || "/").split("?");
  return { path, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

// From when a page is opened until the reader leaves it.
class Visit {
  #route;
  #page;
  #data;
  #dataTime;
  #timer;
  #isLoading = false;
  #hasEnded = false;

  constructor(route) {
    this.#route = route;
  }

  draw() {
    if (this.#page) show(this.#page.draw(this.#data));
  }

  end() {
    this.#hasEnded = true;
    this.#close();
  }

  async refresh() {
    if (this.#isLoading || this.#hasEnded) return;
    clearTimeout(this.#timer);
    if (document.hidden && this.#page) return this.#showStale("it is not refreshed in the background");

    const began = Date.now();
    this.#isLoading = true;
    this.#timer = setTimeout(() => this.#showStale("the answer is overdue"), SLOW_MS);
    const outcome = await this.#route.load(addressed().parameters).catch((error) => error);
    this.#isLoading = false;
    clearTimeout(this.#timer);
    if (this.#hasEnded) return;

    // A page that takes the node long is asked for less often.
    const pause = Math.max(this.#route.everyMs, Math.min(Date.now() - began, SLOW_MS));
    this.#timer = setTimeout(() => this.refresh(), pause);
    if (outcome instanceof Error) this.#fail(outcome);
    else this.#take(outcome);
  }

  #take(data) {
    this.#page ??= this.#route.open(addressed().parameters);
    this.#page.take?.(data);
    this.#data = data;
    this.#dataTime = Date.now();
    showTrouble("");
    this.draw();
  }

  #fail(error) {
    if (this.#page && isPassing(error)) return this.#showStale(error.message);
    this.#close();
    showTrouble("");
    show(panel("This page cannot be shown", problem(error.message)));
  }

  #close() {
    this.#page?.close?.();
    this.#page = undefined;
  }

  #showStale(reason) {
    if (this.#page) showTrouble(`This page is out of date since ${clock(this.#dataTime)}: ${reason}.`);
  }
}

let visit;

function navigate() {
  visit?.end();
  const route = ROUTES.get(addressed().path);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.section === route?.section ? "page" : null;
  }
  forgetChoices();
  showTrouble("");
  const missing = empty("There is no such page. ", html("a", { href: "#/" }, "Start again."));
  main.replaceChildren(panel("", route ? empty("Loading…") : missing));
  visit = route && new Visit(route);
  visit?.refresh();
}

window.addEventListener("hashchange", () => {
  navigate();
  main.focus();
});
window.addEventListener("redraw", () => visit?.draw());
document.addEventListener("visibilitychange", () => visit?.refresh());
navigate();
