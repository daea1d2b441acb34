// Buttons of which one acts at a time, with any failure shown beside them.

import { button, fill, h, prose } from "./dom.js";

/** Each choice is [label, class, act], or false. */
export function actions(...choices) {
  const trouble = h("p", { class: "notice bad", role: "alert", hidden: true });
  const buttons = choices.filter(Boolean).map(([label, kind, act]) => button(label, () => run(act), { class: kind }));

  async function run(act) {
    trouble.hidden = true;
    for (const each of buttons) each.disabled = true;
    try {
      await act();
    } catch (error) {
      fill(trouble, prose(error.message));
      trouble.hidden = false;
      trouble.scrollIntoView({ block: "nearest" });
    }
    for (const each of buttons) each.disabled = false;
  }

  return [h("p", { class: "actions" }, buttons), trouble];
}

/** Puts how it ended in place of the controls. */
export function conclude(controls, tone, ...content) {
  fill(controls, h("div", { class: `notice ${tone}`, role: "status", tabindex: -1 }, content));
  controls.firstChild.focus();
}
