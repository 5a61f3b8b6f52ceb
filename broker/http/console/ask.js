// Requests to the node. They throw an Error that says why they failed, with the `status` if the node has answered.

const PATIENCE_MS = 30_000;

async function request(path, options = {}) {
  const silent = () => {
    throw new Error("this node does not answer");
  };
  // A page that was opened with a password in its address may not fetch relative to that.
  const address = `${location.origin}${location.pathname}${path}`;
  const response = await fetch(address, { ...options, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(
    silent,
  );
  const text = await response.text().catch(silent);
  const isJson = response.headers.get("Content-Type") === "application/json";
  if (response.ok) return JSON.parse(text);
  const message = isJson ? JSON.parse(text).error.message : text.trim();
  throw Object.assign(new Error(message), { status: response.status });
}

// Whether asking again may help.
export const isPassing = ({ status }) => status === undefined || status === 429 || status >= 500;

// One page's data.
export const ask = (name, parameters = {}) =>
  request(`console/data/${name}?${new URLSearchParams(parameters)}`);

// One call of a search.
export const search = (topic, query) =>
  request(`v1/topics/${encodeURIComponent(topic)}/search`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(query),
  });
