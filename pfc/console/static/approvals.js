// The calls that wait for a person.

import { announce, button, chainLink, code, empty, facts, h, heading, lines, number, quiet, time } from "./dom.js";
import { Live } from "./live.js";
import { askToSign } from "./signing.js";

export function approvals() {
  const live = new Live("pending", {}, ({ rows, waiting }) => [
    waiting === 0 && empty("No call waits for approval."),
    rows.map((request) => card(request, live)),
    waiting > rows.length && h("p", { class: "cut" }, `${number(waiting - rows.length)} more wait, and appear as these are answered.`),
  ]);
  const intro = "An approval covers exactly these arguments, for one call within 15 minutes.";
  return { live, content: [heading("Approvals", intro), live.element] };
}

function card(request, live) {
  const { requestId: id, signers } = request;
  const answer = (verb, operation) => () =>
    askToSign({
      title: `${verb} this call?`,
      details: [h("p", null, h("strong", null, code(request.tool))), exactArguments(request)],
      command: `pfc ${operation} REQUEST_ID --key FILE`,
      done: ({ message }) => {
        announce(message);
        live.refresh();
      },
      ...{ verb, operation, id, signers },
    });
  return h(
    "article",
    { class: "node card" },
    h("div", { class: "node-head" }, h("h2", null, code(request.tool)), h("span", { class: "quiet" }, `asked ${time(request.requestedAt)} UTC`)),
    exactArguments(request),
    facts([
      ["Rule", ...request.needs],
      ["Signed by", request.approvedBy.join(", ")],
      ["Request", chainLink(id)],
      ["Token", chainLink(request.tokenId, code(request.tokenId), `token of ${id}`)],
    ]),
    h(
      "p",
      { class: "actions" },
      button("Approve…", answer("Approve", "approve"), { class: "primary", disabled: !request.arguments, "data-key": `approve ${id}` }),
      button("Deny…", answer("Deny", "deny"), { "data-key": `deny ${id}` }),
    ),
  );
}

// Nothing is cut or folded away: whatever is signed is on the page.
function exactArguments({ arguments: given }) {
  if (!given) {
    return h("p", { class: "notice warn" }, "The arguments were not kept, so this cannot be approved. Have the call sent again.");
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
