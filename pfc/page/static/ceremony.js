// The link that a command printed: one thing to sign, or a passkey to make.

import { actions, conclude } from "./actions.js";
import { post } from "./api.js";
import { h, heading } from "./dom.js";
import { create, sign } from "./passkey.js";

export async function ceremony(secret) {
  const { title, lines, toSign, toCreate } = await post("ceremony", { secret });
  const end = async (tone, outcome) => conclude(controls, tone, (await post("outcome", { secret, ...outcome })).message);
  const controls = h(
    "div",
    null,
    actions(
      toSign && ["Sign with passkey", "primary", async () => end("good", { signed: await sign(toSign) })],
      toCreate && ["Make passkey", "primary", async () => end("good", { created: await create(toCreate) })],
      ["Decline", null, () => end("warn", {})],
    ),
  );
  const shown = h("ul", { class: "lines" }, lines.map((line) => h("li", null, line)));
  return { content: [heading(title), h("article", { class: "node card" }, shown), controls] };
}
