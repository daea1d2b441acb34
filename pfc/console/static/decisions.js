// The ledger's decisions, newest first.

import { chainLink, code, empty, h, heading, number, tag, time } from "./dom.js";
import { Live } from "./live.js";

export function decisions() {
  const live = new Live("decisions", {}, draw);
  const outcomes = ["all", "allowed", "refused"].map((outcome) => h("option", null, outcome));
  const lookUp = (event) => {
    event.preventDefault();
    location.hash = `#receipt=${encodeURIComponent(event.target.elements.wanted.value.trim())}`;
  };
  const filters = h(
    "div",
    { class: "filters" },
    h("label", null, "Outcome", h("select", { onchange: (event) => live.filter({ outcome: event.target.value }) }, outcomes)),
    h("label", null, "Tool", h("input", { type: "search", oninput: (event) => live.filter({ tool: event.target.value.trim() }) })),
    h("form", { onsubmit: lookUp }, h("label", null, "Receipt or grant id", h("input", { name: "wanted", required: true })), h("button", null, "Open")),
  );
  const intro = ["What the ledger records, as it happens. ", code("pfc verify"), " audits it."];
  return { live, content: [heading("Decisions", intro), filters, live.element] };
}

function draw({ rows, next }) {
  if (!rows.length) {
    return empty(next === null ? "Nothing matches." : `Nothing matches back to entry ${number(next)}. “Older” looks further.`);
  }
  const titles = ["Time (UTC)", "Event", "Tool or id", "Grant", "Detail"].map((title) => h("th", null, title));
  return h("table", { class: "decisions" }, h("thead", null, h("tr", null, h("th", { class: "num" }, "Entry"), titles)), h("tbody", null, rows.map(row)));
}

function row({ sequenceNumber, time: at, what, subject, grant, detail, artifactId, breaksARule }) {
  return h(
    "tr",
    null,
    h("td", { class: "num", "data-label": "Entry" }, sequenceNumber),
    h("td", { class: "time" }, time(at)),
    h("td", { class: "event" }, tag(what), breaksARule && [" ", tag("violation")]),
    h("td", { class: "wide subject" }, artifactId === null ? code(subject) : chainLink(artifactId, code(subject), sequenceNumber)),
    h("td", { class: "grant" }, grant),
    h("td", { class: "wide quiet detail" }, detail),
  );
}
