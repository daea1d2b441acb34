// One artifact's chain, with each rule's outcome.

import { brokenRules, code, facts, h, heading, lines, list, notEstablished, prose, quiet, tag } from "./dom.js";
import { revokeButton } from "./grants.js";
import { Live } from "./live.js";

export function receipt(id) {
  const live = new Live("receipt", { id }, ({ verdict, facts: known, contents, chain, whatToDo }) => [
    h("section", { class: `verdict ${verdict.tone}` }, h("h2", null, verdict.headline), verdict.sentences.map(sentence), facts(known.map(({ name, value }) => [name, value]))),
    contents.map(content),
    verdict.reasons.length > 0 && h("section", { class: "node card reasons" }, h("h2", null, "By the rules"), brokenRules(verdict.reasons)),
    verdict.since.length > 0 && h("section", { class: "node card since" }, h("h2", null, "Since then"), verdict.since.map(sentence)),
    whatToDo.length > 0 && h("section", { class: "node card" }, h("h2", null, "What to do"), list(whatToDo.map(prose))),
    notEstablished(verdict.notEstablished),
    h("section", null, h("h2", null, "The chain"), h("ol", { class: "chain" }, chain.map((each) => link(each, live)))),
  ]);
  return { live, content: [heading("Receipt", code(id)), live.element] };
}

const sentence = (text) => h("p", null, text);

function content({ name, values, notShown, isCut }) {
  const value = ({ text, isString }) => h("code", { class: isString && "string" }, lines(text));
  const [first] = values;
  return h(
    "section",
    { class: "node card arguments" },
    h("h2", null, name[0].toUpperCase() + name.slice(1)),
    notShown !== null && h("p", null, `Not shown: ${notShown}.`),
    first && (first.path ? facts(values.map((each) => [code(each.path), value(each)])) : h("p", null, value(first))),
    isCut && quiet("This is only the start. ", code("pfc log --arguments"), " shows it whole."),
  );
}

function link({ kind, id, sequenceNumber, summary, rules, isInForce }, live) {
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
      isInForce && revokeButton(id, live),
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
