// Choosing the screen, signing in, and keeping the list up to date.

import { actions } from "./actions.js";
import { keepSession, post, session } from "./api.js";
import { ceremony } from "./ceremony.js";
import { button, fill, heading, prose } from "./dom.js";
import { showTrouble } from "./live.js";
import { sign } from "./passkey.js";
import { back, list, one } from "./requests.js";

const byId = (id) => document.getElementById(id);
let screen;
let opened = 0;

async function open() {
  const turn = ++opened;
  const [name, argument] = [...new URLSearchParams(location.hash.slice(1))][0] ?? [];
  let trouble = null;
  let next;
  try {
    next = await (name === "link" ? ceremony(argument) : !session() ? signIn() : name === "request" ? one(argument) : list());
  } catch (error) {
    if (error.status === 401) return signOut();
    trouble = prose(error.message);
    next = { content: name === "request" && back() };
  }
  if (turn !== opened) return;
  screen = next;
  showTrouble(trouble);
  fill(byId("who"), name !== "link" && session() && [session().person, button("Sign out", signOut)]);
  fill(byId("page"), screen.content);
  document.querySelector("h1")?.focus();
}

function signIn() {
  const act = async () => {
    const { toSign } = await post("challenge", {});
    keepSession(await post("session", await sign(toSign)));
    await open();
  };
  return { content: [heading("Sign in", "Use the passkey that you enrolled with."), actions(["Sign in with passkey", "primary", act])] };
}

function signOut() {
  keepSession(null);
  return open();
}

async function refresh() {
  if (!screen?.live || document.hidden) return;
  try {
    await screen.live.refresh();
    showTrouble(null);
  } catch (error) {
    if (error.status === 401) await signOut();
    else showTrouble(prose(error.message));
  }
}

addEventListener("hashchange", open);
await open();
// Gateways share the ledger's lock with this page, so the slower an answer is, the longer the pause.
for (let took = 0; ; ) {
  await new Promise((resume) => setTimeout(resume, Math.min(Math.max(2000, 10 * took), 15000)));
  const started = performance.now();
  await refresh();
  took = performance.now() - started;
}
