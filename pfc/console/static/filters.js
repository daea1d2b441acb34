// The filters of `pfc log`. They are kept in the address, so that Back and a reload keep them.

import { button, h } from "./dom.js";

const OUTCOMES = ["all", "allowed", "refused", "success", "failure", "not-run", "unknown", "replayed", "approved", "denied"];
const WHEN = "2026-03-01 or 2h";
const USUAL = [["contains", "Arguments or result hold"], ["tool", "Tool"]];
const FURTHER = [
  ["grant", "Grant", "name or id"],
  ["person", "Person", "granter or caller"],
  ["approver", "Approver"],
  ["reason", "Reason", "such as budget"],
  ["agent", "Agent"],
  ["subject", "OAuth subject"],
  ["since", "Since (UTC)", WHEN],
  ["until", "Until (UTC)", WHEN],
];
const CHECKS = [["arguments", "Show arguments"], ["approvals", "Only approvals and denials"]];
const NAMES = ["outcome", "before", ...[...USUAL, ...FURTHER, ...CHECKS].map(([name]) => name)];

export const addressOf = (query) => `#decisions&${new URLSearchParams(query)}`.replace(/&$/, "");

export function queryInAddress() {
  return Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([name]) => NAMES.includes(name)));
}

export function filters(query, changed) {
  const text = ([name, label, placeholder = " "]) => h("label", { class: name }, label, h("input", { type: "search", name, placeholder, value: query[name] }));
  const check = ([name, label]) => h("label", { class: "check" }, h("input", { type: "checkbox", name, value: "true", checked: query[name] === "true" }), label);
  const outcomes = OUTCOMES.map((outcome) => h("option", { selected: outcome === query.outcome }, outcome));
  const note = () => {
    const given = [...form.querySelectorAll("select, [type=search], :checked[name]")].map(({ name, value }) => [name, value.trim()]);
    const wanted = Object.fromEntries(given.filter(([name, value]) => value && !(name === "outcome" && value === "all")));
    history.replaceState(null, "", addressOf(wanted));
    changed(wanted);
  };
  const clear = () => (location.hash = addressOf({}));
  // Not a <form>, whose method `contains` the field of that name would hide.
  const form = h(
    "div",
    { role: "search", oninput: note },
    h("div", { class: "filters" }, USUAL.map(text), h("label", null, "Outcome", h("select", { name: "outcome" }, outcomes)), button("Clear", clear)),
    h("div", { class: "filters" }, CHECKS.map(check)),
    h("details", { open: FURTHER.some(([name]) => query[name]) }, h("summary", null, "More filters"), h("div", { class: "further" }, FURTHER.map(text))),
  );
  return form;
}
