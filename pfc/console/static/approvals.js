// The calls that wait for a person.

import { announce, button, chainLink, code, empty, facts, h, heading, lines, number, quiet, tag, time } from "./dom.js";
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
  const grant = ["Grant", request.names.join(", ")];
  const answer = (verb, operation) => () =>
    askToSign({
      title: `${verb} this call?`,
      details: [h("p", null, h("strong", null, code(request.tool))), exactArguments(request), facts([grant, ["Token", code(request.tokenId)]])],
      command: `pfc ${operation} REQUEST_ID --key FILE`,
      takesReason: !request.isPrivate,
      done: ({ message, approvalToken }) => {
        announce(message, approvalToken && handOver(approvalToken));
        live.refresh();
      },
      ...{ verb, operation, id, signers },
    });
  return h(
    "article",
    { class: "node card" },
    h("div", { class: "node-head" }, h("h2", null, code(request.tool)), request.isPrivate && tag("private"), h("span", { class: "quiet" }, `asked ${time(request.requestedAt)} UTC`)),
    exactArguments(request),
    facts([
      ["Rule", ...request.needs],
      ["Privacy", request.isPrivate && "Your answer stays out of the ledger, as do the tool and its arguments."],
      ["Signed by", request.approvedBy.join(", ")],
      grant,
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

function handOver(approvalToken) {
  const when = h("summary", null, "If the call goes to a gateway with another home folder");
  return h("details", null, when, h("p", null, "Have the caller put this in ", code('_meta["io.zkmcp/approval-token"]'), ":"), h("pre", null, approvalToken));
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
