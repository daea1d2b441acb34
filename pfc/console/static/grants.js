// The tokens in force, and revoking.

import { get } from "./api.js";
import { announce, button, chainLink, code, empty, facts, h, heading, lines, list, number, prose, tag, time } from "./dom.js";
import { Live, showTrouble } from "./live.js";
import { askToSign } from "./signing.js";

export function grants() {
  const none = () => empty(prose("No token is in force. `pfc setup CLIENT` or `pfc grant` makes one, and `pfc renew NAME` renews one that has expired."));
  const live = new Live("grants", {}, ({ rows }) => (rows.length ? rows.map((grant) => card(grant, live)) : none()));
  const ended = h("input", { type: "checkbox", onchange: () => live.filter({ ended: ended.checked }) });
  const filters = h("div", { class: "filters" }, h("label", { class: "check" }, ended, "Also show those that have ended"));
  return { live, content: [heading("Grants", "Who may do what, and what is left of each budget."), filters, live.element] };
}

const namesOf = ({ names, formerName }) => (formerName ? `${formerName} (earlier token)` : names.join(", "));

function card(grant, live) {
  const { tokenId, issuer, delegatee, status, tools, privatePolicy, depth, grantedBy } = grant;
  const who = `${issuer} to ${delegatee}`;
  // Its name has a newer token, so there is nothing to mend.
  const isReplaced = grant.formerName && ["expired", "revoked"].includes(status);
  return h(
    "article",
    { class: "node card" },
    h(
      "div",
      { class: "node-head" },
      h("h2", null, namesOf(grant) || who),
      tag(status),
      privatePolicy && tag("private"),
      ["active", "blocked"].includes(status) && revokeButton(tokenId, live),
    ),
    facts([
      ["Cannot work", ...(isReplaced ? [] : grant.obstacles.map(sentence))],
      ["Warning", ...grant.warnings.map(sentence)],
      ["Tools", privatePolicy ? "Whatever the private policy allows" : h("span", { class: "chips" }, tools.map((tool) => code(tool)))],
      ["Policy", privatePolicy && code(privatePolicy)],
      ["Arguments", ...grant.constraints.map((text) => code(text))],
      ["Budgets", ...grant.budgets.map(budget)],
      ["Approval", ...grant.approvals],
      ["For", grant.subject && `${grant.subject.id}, signed in at ${grant.subject.issuer}`],
      ["Holder", grant.holderKeyId && [code(grant.holderKeyId), " signs each request"]],
      ["Delegation", depth > 0 && `${depth} more ${depth === 1 ? "time" : "times"}`],
      ["Until", `${time(grant.expiresAt)} UTC`],
      ["Granted by", grantedBy && [`${grantedBy.name} (${grantedBy.signedWith}) `, code(grantedBy.id)]],
      ["From", namesOf(grant) && who],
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

function brief(grant) {
  const { tokenId, issuer, delegatee, tools, privatePolicy, subject } = grant;
  const allows = privatePolicy ? "Whatever the private policy allows" : tools.join(", ");
  return [h("strong", null, namesOf(grant) || `${issuer} to ${delegatee}`), subject && ` for ${subject.id}`, h("br"), allows, h("br"), h("span", { class: "quiet" }, code(tokenId))];
}

function consequences({ ending, endingCount, staying }) {
  const tokens = endingCount === 1 ? "This token ends" : `These ${number(endingCount)} tokens end`;
  return [
    h("p", null, endingCount ? `${tokens} at once. This cannot be undone.` : "No token under it is in force. Revoking it cannot be undone."),
    h("div", { class: "ending" }, list(ending.map(brief))),
    endingCount > ending.length && h("p", null, `And ${number(endingCount - ending.length)} more.`),
    staying.length > 0 && h("div", { class: "notice warn" }, prose("These share a name with one above, and stay in force. `pfc revoke NAME` ends every token of a name."), list(staying.map(brief))),
  ];
}

export function revokeButton(id, live) {
  async function ask() {
    const { signers, ...effects } = await get("revokers", { id });
    const details = [h("p", null, code(id)), consequences(effects)];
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
