// The dialog in which a person signs something. It shows one fixed thing, whatever the page behind it does.

import { post } from "./api.js";
import { button, code, fill, h, prose } from "./dom.js";

/** `done` is given the server's answer. `command` does the same where the key is. */
export function askToSign({ title, verb, operation, id, signers, details, command, done, takesReason = true }) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const cancel = button("Cancel", () => dialog.close());
  // Once the signature is on its way, closing the dialog would not call it back.
  dialog.addEventListener("keydown", (event) => event.key === "Escape" && cancel.disabled && event.preventDefault());
  dialog.addEventListener("cancel", (event) => cancel.disabled && event.preventDefault());
  const finish = (answer) => {
    dialog.close();
    done(answer);
  };
  const noKey = [
    h("p", { class: "notice warn" }, "No key that may sign this is in the home folder. Start the console with ", code("pfc ui --key FILE"), ", or run this where the key is: ", code(command)),
    h("p", { class: "actions" }, cancel),
  ];
  // The focus starts on the title, so that nothing is scrolled past and a stray Enter signs nothing.
  const top = h("h2", { tabindex: -1, autofocus: true }, title);
  fill(dialog, top, details, signers.length ? form({ verb, operation, id, signers, takesReason, cancel, finish }) : noKey);
  document.body.append(dialog);
  dialog.showModal();
}

function form({ verb, operation, id, signers, takesReason, cancel, finish }) {
  const passphrase = h("input", { type: "password", autocomplete: "off" });
  const passphraseField = h("label", null, "Passphrase", passphrase);
  const showPassphrase = () => (passphraseField.hidden = !signers[signer.selectedIndex].needsPassphrase);
  const signer = h("select", { onchange: showPassphrase }, signers.map(({ name }) => h("option", null, name)));
  const reason = h("input", { maxlength: 1000 });
  const trouble = h("p", { class: "notice bad", role: "alert", hidden: true });
  const submit = h("button", { class: operation === "approve" ? "primary" : "danger" }, verb);
  showPassphrase();

  async function sign(event) {
    event.preventDefault();
    submit.disabled = cancel.disabled = true;
    try {
      const { name } = signers[signer.selectedIndex];
      finish(await post(operation, { id, signer: name, passphrase: passphrase.value, reason: reason.value }));
    } catch (error) {
      fill(trouble, prose(error.message));
      trouble.hidden = submit.disabled = cancel.disabled = false;
      passphrase.value = "";
      (passphraseField.hidden ? submit : passphrase).focus();
    }
  }

  return h(
    "form",
    { onsubmit: sign },
    h("label", null, "Sign as", signer),
    passphraseField,
    takesReason && h("label", null, "Reason (optional, recorded in the ledger)", reason),
    trouble,
    h("p", { class: "actions" }, submit, cancel),
  );
}
