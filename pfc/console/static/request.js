// What an approver is shown of one request.

import { code, facts, h, lines, quiet } from "./dom.js";

export const warning = (text) => text && h("p", { class: "notice warn" }, text);

/** Rows for `facts`. */
export function standing({ needs, approvedBy, lacking, budgets, names, calledFor }) {
  return [["Called for", calledFor], ["Rule", ...needs], ["Signed by", approvedBy.join(", ")], ["Missing", lacking], ["Budget", ...budgets], ["Grant", names.join(", ")]];
}

// Nothing is cut or folded away: whatever is signed is on the page.
export function exactArguments({ arguments: given }) {
  if (!given) {
    return h("p", { class: "notice warn" }, "The arguments were erased or not kept, so this cannot be approved. Have the call sent again.");
  }
  const escapes = given.some(({ name, exact }) => /\\u/.test(`${name}${exact}`));
  const value = ({ exact, reading }) => [
    code(exact),
    reading !== null && h("blockquote", null, h("span", { class: "quiet" }, "Reads as: "), h("bdi", null, lines(reading))),
  ];
  return h(
    "div",
    { class: "arguments" },
    facts(given.map((each) => [each.name === null ? "Arguments" : code(each.name), value(each)])),
    escapes && quiet("Each ", code("\\uXXXX"), " is a character outside plain ASCII. It may be invisible, or look like another."),
  );
}
