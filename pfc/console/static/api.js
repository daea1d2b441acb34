// The console's JSON API, which /openapi.json describes.

const SESSION = "pfc-session";
const OVERDUE_MS = 4000;
const GIVEN_UP_MS = 120000;

export async function logIn(secret) {
  localStorage.setItem(SESSION, (await post("login", { secret })).token);
}

/** A console that hangs gives no error, so an answer that is overdue raises the event "overdue" on the window. */
export function get(name, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  const overdue = setTimeout(() => dispatchEvent(new Event("overdue")), OVERDUE_MS);
  return request(`${name}?${new URLSearchParams(given)}`, { signal: AbortSignal.timeout(GIVEN_UP_MS) }).finally(() => clearTimeout(overdue));
}

export function post(name, body) {
  return request(name, { method: "POST", body: JSON.stringify(body) });
}

async function request(path, options) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(SESSION)}`, "Content-Type": "application/json" };
  const response = await fetch(`/api/${path}`, { headers, ...options }).catch(() => {
    throw new Error("The console does not answer, so this page may be out of date. Is `pfc ui` still running?");
  });
  const answer = await response.json().catch(() => ({ error: `The console failed with status ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}
