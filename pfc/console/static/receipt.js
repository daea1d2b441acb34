// One artifact's chain, with each rule's outcome.

import { brokenRules, code, h, heading, list, notEstablished, prose, tag } from "./dom.js";
import { revokeButton } from "./grants.js";
import { Live } from "./live.js";

export function receipt(id) {
  const live = new Live("receipt", { id }, ({ verdict, chain, whatToDo }) => [
    h(
      "section",
      { class: `verdict ${verdict.tone}` },
      h("h2", null, verdict.headline),
      brokenRules(verdict.errors),
      whatToDo.length > 0 && [h("h3", null, "What to do"), list(whatToDo.map(prose))],
    ),
    notEstablished(verdict.notEstablished),
    h("section", null, h("h2", null, "The chain"), h("ol", { class: "chain" }, chain.map((each) => link(each, live)))),
  ]);
  return { live, content: [heading("Receipt", code(id)), live.element] };
}

function link({ kind, id, sequenceNumber, summary, rules }, live) {
  const [first, ...terms] = summary;
  const failing = rules.filter((rule) => rule.outcome === "fails");
  const counts = new Map();
  for (const { outcome } of rules) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
  const tally = [...counts].map(([outcome, count]) => [" ", tag(outcome, `${outcome}: ${count}`)]);
  return h(
    "li",
    { class: "node" },
    h(
      "div",
      { class: "node-head" },
      tag(kind),
      code(id),
      h("span", { class: "quiet" }, `entry ${sequenceNumber}`),
      ["root", "token"].includes(kind) && revokeButton(id, summary, live),
    ),
    h("p", null, first),
    h("ul", { class: "terms" }, terms.map((term) => h("li", null, term))),
    failing.length > 0 && outcomes(failing),
    h("details", null, h("summary", { "data-key": `rules ${id}` }, "Every rule", tally), outcomes(rules)),
  );
}

function outcomes(rules) {
  const row = ({ rule, outcome, statement, failures }) =>
    h(
      "tr",
      null,
      h("td", { class: "rule" }, h("strong", null, rule)),
      h("td", { class: "outcome" }, tag(outcome)),
      h("td", { class: "wide" }, prose(statement), failures.map((fault) => h("p", null, code(fault.code), `: ${fault.message}`))),
    );
  return h("table", { class: "outcomes", "aria-label": "Rules and their outcomes" }, h("tbody", null, rules.map(row)));
}
