// The list of an approver's requests, and the screen on which they answer one.

import { actions, conclude } from "./actions.js";
import { get, post } from "./api.js";
import { code, empty, facts, h, heading, prose, quiet, tag, time } from "./dom.js";
import { Live } from "./live.js";
import { sign } from "./passkey.js";
import { exactArguments, standing, warning } from "./request.js";

export async function list() {
  const draw = ({ rows }) => (rows.length ? rows.map(glimpse) : empty("No call waits for you."));
  const live = new Live("requests", {}, draw, { cursor: "skip", back: "Older", on: "Newer" });
  await live.refresh();
  return { live, content: [heading("Calls that wait"), live.element] };
}

function glimpse({ requestId, tool, needs, names, requestedAt, arguments: given }) {
  return h(
    "a",
    { class: "node card", href: `#request=${encodeURIComponent(requestId)}`, "data-key": requestId },
    h("div", { class: "node-head" }, h("h2", null, code(tool)), needs.length === 0 && tag("approved", "approved, not yet run")),
    h("div", { class: "glimpse" }, code((given ?? []).map(({ name, exact }) => (name ? `${name}: ${exact}` : exact)).join(", ").slice(0, 200))),
    quiet([...names, `${time(requestedAt)} UTC`].join(" · ")),
  );
}

export const back = () => h("a", { class: "back", href: "#" }, "‹ All calls");

// It is not redrawn while the person reads, so that what they sign is what they saw.
export async function one(id) {
  const request = await get("request", { id });
  const { requestId, tokenId, needs, mayApprove, denial, denialId } = request;
  const reason = h("input", { maxlength: 1000 });
  const state = facts([...standing(request), ["Request", code(requestId)], ["Token", code(tokenId)]]);
  const top = h("div", { class: "node-head" }, h("h2", null, code(request.tool)), h("span", { class: "quiet" }, `asked ${time(request.requestedAt)} UTC`));
  const card = h("article", { class: "node card" }, top, exactArguments(request), state);

  const answer = (approves) => async () => {
    const { document: act, toSign } = await post("proposal", { id: requestId, approves, reason: reason.value, denialSeen: denialId });
    const { message, request: after, checkpoint } = await post("answer", { document: act, signed: await sign(toSign) });
    state.remove();
    const isSettled = approves && !after.needs.length && !after.exceeds.length;
    const kept = checkpoint && h("details", null, h("summary", null, "A checkpoint that covers your denial"), h("pre", null, checkpoint));
    conclude(controls, isSettled ? "good" : "warn", prose(message), kept);
  };
  const controls = h(
    "div",
    null,
    warning(denial && `This request was ${denial}.`),
    warning(request.warning),
    h("label", null, "Reason (optional, recorded in the ledger)", reason),
    actions(
      mayApprove && [denial ? "Overrule and approve" : "Approve", "primary", answer(true)],
      [needs.length ? "Deny" : "Withdraw approval", null, answer(false)],
    ),
    mayApprove && quiet("An approval covers exactly these arguments, for one call within 15 minutes."),
  );
  return { content: [back(), heading(mayApprove ? "Approve this call?" : "This call"), card, controls] };
}
