// Logging in, choosing the page, and keeping it up to date.

import { get, logIn } from "./api.js";
import { approvals } from "./approvals.js";
import { decisions } from "./decisions.js";
import { fill, number, prose } from "./dom.js";
import { grants } from "./grants.js";
import { showTrouble } from "./live.js";
import { playground } from "./playground.js";
import { receipt } from "./receipt.js";

const PAGES = new Map(Object.entries({ decisions, approvals, grants, playground, receipt }));
const byId = (id) => document.getElementById(id);
let page;

async function open() {
  const [name, argument] = [...new URLSearchParams(location.hash.slice(1))][0] ?? [];
  if (name === "login") {
    history.replaceState(null, "", "#decisions");
    // If the link was used here before, the session still stands. If not, the first request says what to do.
    await logIn(argument).catch(() => {});
    return open();
  }
  const chosen = PAGES.has(name) ? name : "decisions";
  const isFirst = !page;
  page = PAGES.get(chosen)(argument);
  fill(byId("notice"));
  fill(byId("page"), page.content);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${chosen}` ? "page" : null;
  if (!isFirst) document.querySelector("h1").focus();
  await refresh();
}

async function refresh() {
  try {
    const [status] = await Promise.all([get("status"), page.live?.refresh()]);
    fill(byId("ledger"), `${status.origin} · ${number(status.entries)} entries`);
    fill(byId("waiting"), number(status.pending));
    byId("waiting").hidden = !status.pending;
    document.title = `${status.pending ? `(${status.pending}) ` : ""}pfc console`;
    byId("page").hidden = false;
    document.body.classList.remove("stale");
    showTrouble(null);
  } catch (error) {
    if (error.status === 401) byId("page").hidden = true;
    showStale(error.message);
  }
}

function showStale(why) {
  document.body.classList.add("stale");
  document.title = "Out of date: pfc console";
  showTrouble(prose(why));
}

addEventListener("overdue", () => showStale("The console has not answered for some seconds, so this page may be out of date. Still waiting."));
addEventListener("hashchange", open);
await open();
// Gateways share the ledger's lock with the console, so the slower an answer is, the longer the pause.
for (let took = 0; ; ) {
  await new Promise((resume) => setTimeout(resume, Math.min(Math.max(1000, 10 * took), 15000)));
  const started = performance.now();
  await refresh();
  took = performance.now() - started;
}
