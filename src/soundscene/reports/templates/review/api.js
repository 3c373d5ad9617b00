// Calls to the labelling app. Its address carries the token that each of them needs.

const address = (path, values = {}) =>
  `/${path}?${new URLSearchParams({ ...values, token: new URLSearchParams(location.search).get("token") })}`;

async function call(action, values = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(values) };
  let response, reply;
  try {
    response = await fetch(address(`api/${action}`), request);
    reply = await response.json();
  } catch {
    throw new Refusal("Not saved: the app has stopped. Start it again, and open its new address. Earlier answers are safe.");
  }
  if (!response.ok) throw new Refusal(reply.error);
  return reply;
}
