// The calls that wait for a person.

import { announce, button, chainLink, code, empty, facts, h, heading, number, quiet, tag, time } from "./dom.js";
import { Live } from "./live.js";
import { exactArguments, standing, warning } from "./request.js";
import { askToSign } from "./signing.js";

export function approvals() {
  const draw = ({ rows, waiting, approved }) => [
    approved.length > 0 && h("details", { open: showsApproved, ontoggle: (event) => (showsApproved = event.target.open) },
      h("summary", { "data-key": "approved" }, `Approved, and not yet run: ${number(approved.length)}`),
      approved.map((request) => card(request, live)),
    ),
    waiting === 0 && empty("No call waits for approval."),
    rows.map((request) => card(request, live)),
    waiting > rows.length && quiet(`${number(waiting)} wait in all, oldest first.`),
  ];
  let showsApproved = false;
  const live = new Live("pending", {}, draw, { cursor: "skip", back: "Older", on: "Newer" });
  const intro = "An approval covers exactly these arguments, for one call within 15 minutes.";
  return { live, content: [heading("Approvals", intro), live.element] };
}

function card(request, live) {
  const id = request.requestId;
  const answer = (verb, operation, what = "call") => () =>
    askToSign({
      title: `${verb} this ${what}?`,
      details: [h("p", null, h("strong", null, code(request.tool))), exactArguments(request), warning(request.warning), facts([...standing(request), ["Token", code(request.tokenId)]])],
      command: `pfc ${operation} REQUEST_ID --as NAME --key FILE`,
      takesReason: !request.isPrivate,
      done: ({ message, approvalToken }) => {
        announce(message, approvalToken && handOver(approvalToken));
        live.refresh();
      },
      signers: operation === "deny" ? request.deniers : request.signers,
      ...{ verb, operation, id },
    });
  return h(
    "article",
    { class: "node card" },
    h("div", { class: "node-head" }, h("h2", null, code(request.tool)), request.isPrivate && tag("private"), h("span", { class: "quiet" }, `asked ${time(request.requestedAt)} UTC`)),
    exactArguments(request),
    warning(request.warning),
    facts([
      ...standing(request),
      ["Privacy", request.isPrivate && "Your answer stays out of the ledger, as do the tool and its arguments."],
      ["Request", chainLink(id)],
      ["Token", chainLink(request.tokenId, code(request.tokenId), `token of ${id}`)],
    ]),
    h(
      "p",
      { class: "actions" },
      request.needs.length > 0 && [
        button("Approve…", answer("Approve", "approve"), { class: "primary", disabled: !request.arguments, "data-key": `approve ${id}` }),
        button("Deny…", answer("Deny", "deny"), { "data-key": `deny ${id}` }),
      ],
      request.needs.length === 0 && button("Withdraw…", answer("Withdraw", "deny", "approval"), { "data-key": `withdraw ${id}` }),
    ),
  );
}

function handOver(approvalToken) {
  const when = h("summary", null, "If the call goes to a gateway with another home folder");
  return h("details", null, when, h("p", null, "Have the caller put this in ", code('_meta["io.zkmcp/approval-token"]'), ":"), h("pre", null, approvalToken));
}
