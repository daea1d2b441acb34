// Scenarios on a scratch ledger, and tampering with what they wrote.

import { post } from "./api.js";
import { brokenRules, button, code, empty, facts, fill, h, heading, lines, notEstablished, prose, quiet, tag } from "./dom.js";

const SCENARIOS = [
  {
    scenario: "revocation",
    title: "Revocation",
    story: "An agent scrapes a page and records a lead. Its owner revokes the grant before it can draft the mail.",
    label: "Run the revocation scenario",
  },
  {
    scenario: "private",
    title: "Private policy",
    story: "The rules, the tools and the amounts stay secret. Each allowed call carries a proof that some rule allows it.",
    label: "Run the private-policy scenario",
  },
];

export function playground() {
  const stage = h("div", null, empty("Run a scenario, then tamper with what it recorded."));
  const play = (scenario) => () => showAnswer(stage, "Running…", post("playground/play", { scenario }), run);
  const card = ({ scenario, title, story, label }) =>
    h("article", { class: "node card" }, h("h2", null, title), quiet(story), h("p", { class: "actions" }, button(label, play(scenario), { class: "primary" })));
  const intro = "Real keys, signatures and proofs on a scratch ledger, with stub tools. Your own ledger is not touched.";
  return { content: [heading("Playground", intro), h("div", { class: "scenarios" }, SCENARIOS.map(card)), stage] };
}

const awaited = new WeakMap();

async function showAnswer(place, meanwhile, answer, draw) {
  awaited.set(place, answer);
  fill(place, empty(meanwhile));
  const content = await answer.then(draw, (error) => h("p", { class: "notice bad" }, prose(error.message)));
  if (awaited.get(place) === answer) fill(place, content);
}

function run({ runId, title, description, steps, audit, exhibits }) {
  const step = ({ what, observed, asExpected }) =>
    h(
      "tr",
      null,
      h("td", { class: "wide" }, what),
      h("td", { class: "wide" }, code(observed)),
      h("td", null, asExpected ? tag("holds", "as expected") : tag("fails", "not as expected")),
    );
  const titles = ["Check", "Observed", "Result"].map((name) => h("th", null, name));
  const checks = h("table", null, h("thead", null, h("tr", null, titles)), h("tbody", null, steps.map(step)));
  return [
    h("section", null, h("h2", null, title), quiet(prose(description)), checks, audited(audit)),
    h("section", null, h("h2", null, "What the owner knows, and what the public sees"), exhibits.map((each) => exhibit(runId, each))),
  ];
}

function exhibit(runId, entry) {
  const side = (kind, title, known) =>
    known.length > 0 && h("div", { class: kind }, h("h3", null, title), facts(known.map(({ name, value }) => [name, code(lines(value))])));
  return h(
    "article",
    { class: "node card" },
    h("div", { class: "node-head" }, tag(entry.what), h("span", { class: "quiet" }, `entry ${entry.sequenceNumber}`), button("Tamper…", () => tamper(runId, entry))),
    h("div", { class: "sides" }, side("owner", "The owner knows", entry.ownerKnows), side("public", "The public sees", entry.publicSees)),
  );
}

function tamper(runId, { sequenceNumber, document: original }) {
  const text = h("textarea", { rows: 10, spellcheck: "false" });
  const rehash = h("input", { type: "checkbox", checked: true });
  const verdict = h("div", { role: "status" });
  const audit = async () => {
    const tampering = { runId, sequenceNumber, document: text.value, rehash: rehash.checked };
    await showAnswer(verdict, "Auditing…", post("playground/tamper", tampering), audited);
    verdict.scrollIntoView({ block: "nearest" });
  };
  const set = (value) => () => {
    text.value = value;
    audit();
  };
  // A verdict is on the text that was sent, even if it has not come back yet.
  const outdate = () => awaited.delete(verdict) && fill(verdict, quiet("Changed since the last audit. Audit it again for a verdict."));
  text.oninput = rehash.onchange = outdate;
  text.value = original;
  const title = `Tamper with entry ${sequenceNumber}`;
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("h2", { tabindex: -1, autofocus: true }, title),
    h("label", null, "Change anything, then audit a copy of the ledger that holds your version", text),
    h("label", { class: "check" }, rehash, "Recompute the hash chain too, as anyone with the file could"),
    h(
      "p",
      { class: "actions" },
      button("Audit", audit, { class: "primary" }),
      button("Change one digit of a time", set(original.replace(/\d(?=Z")/, (digit) => (Number(digit) + 1) % 10))),
      button("Restore", set(original)),
      button("Close", () => dialog.close()),
    ),
    verdict,
  );
  document.body.append(dialog);
  dialog.showModal();
}

function audited({ ok, violations, notEstablished: gaps }) {
  const verdict = h("div", { class: `verdict ${ok ? "good" : "bad"}` }, h("h2", null, ok ? "The audit finds no violation" : "The audit fails"), brokenRules(violations));
  return [verdict, ok && notEstablished(gaps)];
}
