// The tokens in force, and revoking.

import { get } from "./api.js";
import { announce, button, chainLink, code, empty, facts, h, heading, lines, list, prose, tag, time } from "./dom.js";
import { Live, showTrouble } from "./live.js";
import { askToSign } from "./signing.js";

export function grants() {
  const none = () => empty("No token is in force. ", code("pfc grant"), " makes one.");
  const live = new Live("grants", {}, ({ rows }) => (rows.length ? rows.map((grant) => card(grant, live)) : none()));
  const ended = h("input", { type: "checkbox", onchange: () => live.filter({ ended: ended.checked }) });
  const filters = h("div", { class: "filters" }, h("label", { class: "check" }, ended, "Also show those that have ended"));
  return { live, content: [heading("Grants", "Who may do what, and what is left of each budget."), filters, live.element] };
}

function card(grant, live) {
  const { tokenId, issuer, delegatee, status, tools, privatePolicy, depth, grantedBy } = grant;
  const who = `${issuer} to ${delegatee}`;
  return h(
    "article",
    { class: "node card" },
    h(
      "div",
      { class: "node-head" },
      h("h2", null, grant.names.join(", ") || who),
      tag(status),
      privatePolicy && tag("private"),
      ["active", "blocked"].includes(status) && revokeButton(tokenId, [...grant.names, who, privatePolicy ? "under a private policy" : `tools: ${tools.join(", ")}`], live),
    ),
    facts([
      ["Cannot work", ...grant.obstacles.map(sentence)],
      ["Warning", ...grant.warnings.map(sentence)],
      ["Tools", privatePolicy ? "Whatever the private policy allows" : h("span", { class: "chips" }, tools.map((tool) => code(tool)))],
      ["Policy", privatePolicy && code(privatePolicy)],
      ["Arguments", ...grant.constraints.map((text) => code(text))],
      ["Budgets", ...grant.budgets.map(budget)],
      ["Approval", ...grant.approvals],
      ["Holder", grant.holderKeyId && [code(grant.holderKeyId), " signs each request"]],
      ["Delegation", depth > 0 && `${depth} more ${depth === 1 ? "time" : "times"}`],
      ["Until", `${time(grant.expiresAt)} UTC`],
      ["Granted by", grantedBy && [`${grantedBy.name} (${grantedBy.signedWith}) `, code(grantedBy.id)]],
      ["From", grant.names.length > 0 && who],
      ["Token", chainLink(tokenId)],
      ["Under", chainLink(grant.parentId, code(grant.parentId), `above ${tokenId}`)],
    ]),
  );
}

function sentence(text) {
  return h("span", null, prose(text));
}

function budget({ budget: rule, limit, left }) {
  const bar = h("progress", { max: limit, value: left, "aria-label": `What is left of ${rule}` });
  return h("div", { class: "budget" }, code(rule), left === "0" ? tag("refused", "used up") : h("strong", null, `${left} left`), bar);
}

export function revokeButton(id, summary, live) {
  async function ask() {
    const { signers } = await get("revokers", { id });
    const details = [h("p", null, code(id)), list(summary), h("p", null, "Everything delegated from it ends too. This cannot be undone.")];
    const done = ({ message, checkpoint }) => {
      announce(prose(message), checkpoint && handOver(checkpoint));
      live.refresh();
    };
    const command = "pfc revoke ID --key FILE";
    askToSign({ title: "Revoke this grant?", verb: "Revoke", operation: "revoke", id, signers, details, command, done });
  }
  return button("Revoke…", () => ask().catch((error) => showTrouble(error.message)), { "data-key": `revoke ${id}` });
}

function handOver(checkpoint) {
  const href = URL.createObjectURL(new Blob([checkpoint], { type: "text/plain" }));
  const save = h("a", { href, download: "revocation.checkpoint" }, "Save this checkpoint");
  return [
    h("p", null, save, ". With it, ", code("pfc verify --checkpoint FILE"), " catches a ledger that drops the revocation."),
    h("pre", null, lines(checkpoint)),
  ];
}
