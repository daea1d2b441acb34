// Making a passkey, and signing with one. The device always checks who holds it, by a PIN, a finger or a face.

const [EDDSA, ES256] = [-8, -7];
const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const base64 = (buffer) => btoa(String.fromCharCode(...new Uint8Array(buffer)));
const descriptor = (handle) => ({ type: "public-key", id: bytes(handle) });

export async function create({ user, challenge, existing }) {
  const made = await ask("create", {
    rp: { name: "pfc" },
    // A new id each time, or the device would replace the passkey that this person has for another home.
    user: { id: crypto.getRandomValues(new Uint8Array(16)), name: user, displayName: user },
    challenge: bytes(challenge),
    pubKeyCredParams: [EDDSA, ES256].map((alg) => ({ type: "public-key", alg })),
    excludeCredentials: existing.map(descriptor),
    authenticatorSelection: { residentKey: "required", userVerification: "required" },
  });
  const publicKey = made.response.getPublicKey();
  if (!publicKey) throw new Error("This browser cannot hand over the passkey's public key. Try another browser.");
  return { publicKey: base64(publicKey), handle: base64(made.rawId) };
}

export async function sign({ statement, challenge, passkeys }) {
  const { rawId, response } = await ask("get", {
    challenge: bytes(challenge),
    allowCredentials: passkeys.map(({ handle }) => descriptor(handle)),
    userVerification: "required",
  });
  const handle = base64(rawId);
  return {
    statement,
    handle,
    credentialId: passkeys.find((each) => each.handle === handle)?.credentialId,
    signature: base64(response.signature),
    authenticatorData: base64(response.authenticatorData),
    clientData: base64(response.clientDataJSON),
  };
}

const CAUSES = {
  NotAllowedError: "Nothing was signed. The prompt was cancelled, or this device has no passkey for this page.",
  InvalidStateError: "This device already has a passkey of this person's. Use another device.",
};

async function ask(method, publicKey) {
  if (!window.PublicKeyCredential) throw new Error("This browser has no passkeys. Open the link in your usual browser.");
  try {
    return await navigator.credentials[method]({ publicKey });
  } catch (error) {
    throw new Error(CAUSES[error.name] ?? `The passkey failed: ${error.message}`);
  }
}
