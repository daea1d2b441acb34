// Scenarios on a scratch ledger, and tampering with what they wrote.

import { post } from "./api.js";
import { brokenRules, button, code, empty, facts, fill, h, heading, lines, notEstablished, prose, quiet, tag } from "./dom.js";

const SCENARIOS = { revocation: "Run the revocation scenario", private: "Run the private-policy scenario" };

export function playground() {
  const stage = h("div", null, empty("Choose a scenario."));
  const play = (scenario) => () => showAnswer(stage, "Running…", post("playground/play", { scenario }), run);
  const buttons = Object.entries(SCENARIOS).map(([scenario, label]) => button(label, play(scenario)));
  const intro = "Real keys, signatures and proofs on a scratch ledger, with stub tools. Your own ledger is not touched.";
  return { content: [heading("Playground", intro), h("p", { class: "actions" }, buttons), stage] };
}

const awaited = new WeakMap();

async function showAnswer(place, meanwhile, answer, draw) {
  awaited.set(place, answer);
  fill(place, empty(meanwhile));
  const content = await answer.then(draw, (error) => h("p", { class: "notice bad" }, prose(error.message)));
  if (awaited.get(place) === answer) fill(place, content);
}

function run({ runId, title, description, steps, exhibits }) {
  const step = ({ what, observed, asExpected }) =>
    h(
      "tr",
      null,
      h("td", { class: "wide" }, what),
      h("td", { class: "wide" }, code(observed)),
      h("td", null, asExpected ? tag("holds", "as expected") : tag("fails", "not as expected")),
    );
  const titles = ["Check", "Observed", "Result"].map((name) => h("th", null, name));
  return [
    h("section", null, h("h2", null, title), quiet(description), h("table", null, h("thead", null, h("tr", null, titles)), h("tbody", null, steps.map(step)))),
    h("section", null, h("h2", null, "What the owner knows, and what the public sees"), exhibits.map((each) => exhibit(runId, each))),
  ];
}

function exhibit(runId, entry) {
  const side = (title, known) =>
    h("div", null, h("h3", null, title), known.length ? facts(known.map(({ name, value }) => [name, code(lines(value))])) : quiet("No more than the public."));
  return h(
    "article",
    { class: "node card" },
    h("div", { class: "node-head" }, tag(entry.what), h("span", { class: "quiet" }, `entry ${entry.sequenceNumber}`), button("Tamper…", () => tamper(runId, entry))),
    h("div", { class: "sides" }, side("The owner knows", entry.ownerKnows), side("The public sees", entry.publicSees)),
  );
}

function tamper(runId, { sequenceNumber, document: original }) {
  const text = h("textarea", { rows: 12, spellcheck: "false" });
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
  const verdict = h("div", { class: `verdict ${ok ? "good" : "bad"}` }, h("h2", null, ok ? "No violation" : "The audit fails"), brokenRules(violations));
  return [verdict, ok && notEstablished(gaps)];
}
