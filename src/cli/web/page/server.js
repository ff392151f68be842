// Requests to the server. The game lives there, and this tab keeps only its name, so a reload loses nothing.

/** @type {Promise<unknown>} */
let latest = Promise.resolve();

/**
 * Requests go one at a time, so that replies come in order.
 * @param {object} request
 * @returns {Promise<any>}
 */
export function ask(request) {
  const reply = latest.then(() => askAsTab(request));
  latest = reply.catch(() => {});
  return reply;
}

/** How many times the domain's files have been edited. */
export async function edition() {
  return /** @type {number} */ (await (await fetch("/edition")).json());
}

/** @param {object} request */
async function askAsTab(request) {
  const known = sessionStorage.getItem("tab");
  let reply = known && (await post(`/tabs/${known}`, request));
  if (!reply || reply.error?.code === "unknown_session") {
    const { tab } = orFail(await post("/tabs", {}));
    sessionStorage.setItem("tab", tab);
    // What was meant for a game that is gone must not reach the new one.
    if (known && !("op" in request && request.op === "view")) throw new Error("That game is gone. Reload the page.");
    reply = await post(`/tabs/${tab}`, request);
  }
  return orFail(reply);
}

/**
 * @param {string} path
 * @param {object} body
 */
async function post(path, body) {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("whichone does not answer. Is it still running?");
  });
  return response.json();
}

/** @param {any} reply */
function orFail(reply) {
  if (reply.error) throw new Error(reply.error.message);
  return reply;
}
