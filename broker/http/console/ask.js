// Gets one page's data from the node, or throws an Error that says why not.
export async function ask(name, parameters = {}) {
  // A page that was opened with a password in its address may not fetch relative to that.
  const address = `${location.origin}${location.pathname}console/data/${name}?${new URLSearchParams(parameters)}`;
  const response = await fetch(address).catch(() => {
    throw new Error("this node does not answer");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}
