// The page's JSON API. Every address is relative, so that the page works under any path.

const SESSION = `pfc-approver ${location.pathname}`;

export const session = () => JSON.parse(localStorage.getItem(SESSION));
export const keepSession = (made) => localStorage.setItem(SESSION, JSON.stringify(made));

export function get(name, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  return request(`${name}?${new URLSearchParams(given)}`);
}

export function post(name, body) {
  return request(name, { method: "POST", body: JSON.stringify(body) });
}

async function request(path, options) {
  const headers = { Authorization: `Bearer ${session()?.token}`, "Content-Type": "application/json" };
  const response = await fetch(`api/${path}`, { headers, ...options }).catch(() => {
    throw new Error("The server does not answer, so this page may be out of date.");
  });
  const answer = await response.json().catch(() => ({ error: `The server failed with status ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}
