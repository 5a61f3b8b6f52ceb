// Makes the page look like new elements while it keeps those that it has, and with them the focus, the selection,
// scroll positions and a click that has begun.

const listenersOf = new WeakMap();
const dispatch = (event) => listenersOf.get(event.currentTarget)[event.type]?.(event);

// `listeners` has a function for each type of event, and replaces those that the element had.
export function listen(element, listeners) {
  listenersOf.set(element, listeners);
  for (const type of Object.keys(listeners)) element.addEventListener(type, dispatch);
}

// Nodes of one kind stand for each other, in their order.
const kindOf = (node) => [node.nodeName, node.classList?.[0], node.dataset?.key].join(" ");

// The reader opens and closes a <details>. Typed text needs no such care, since it is no attribute.
const isOurs = (attribute) => attribute !== "open";

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames().filter(isOurs)) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  listen(old, listenersOf.get(fresh));
  patch(old, [...fresh.childNodes]);
}

// A node that is moved loses the focus and the selection, so the others are moved around the one that has them.
function arrange(parent, nodes) {
  const anchor =
    nodes.find((node) => node.contains(document.activeElement)) ??
    nodes.find((node) => node.contains(getSelection().anchorNode)) ??
    nodes.find((node) => node.parentNode === parent);
  if (!anchor) return parent.append(...nodes);
  const place = nodes.indexOf(anchor);
  for (let i = place - 1; i >= 0; i--) {
    if (nodes[i].nextSibling !== nodes[i + 1]) nodes[i + 1].before(nodes[i]);
  }
  for (let i = place + 1; i < nodes.length; i++) {
    if (nodes[i].previousSibling !== nodes[i - 1]) nodes[i - 1].after(nodes[i]);
  }
}

export function patch(parent, freshNodes) {
  const unused = Map.groupBy(parent.childNodes, kindOf);
  const nodes = freshNodes.map((fresh) => {
    const old = unused.get(kindOf(fresh))?.shift();
    if (old) update(old, fresh);
    return old ?? fresh;
  });
  for (const old of [...unused.values()].flat()) old.remove();
  arrange(parent, nodes);
}
