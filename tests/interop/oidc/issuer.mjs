// An OAuth issuer on a free loopback port. It prints its URL, and stops when its input closes.
// Run it in the folder that holds node_modules. Its one argument is JSON: see `Options`.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import process from "node:process";

/** @typedef {{ tokenSeconds: number, scopes: string[], registration: boolean, clients: object[], claims: object, site: string }} Options */

/** @type {Options} */
const options = JSON.parse(process.argv[2] ?? "");
const { Provider } = createRequire(join(process.cwd(), "package.json"))("oidc-provider");
const DAY = 86400;

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
const url = `${options.site}:${port}`;
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

/**
 * Any URL is a resource, and its tokens are JWTs with that audience.
 * @param {unknown} _context
 * @param {string} audience
 */
function resourceServer(_context, audience) {
  return { audience, scope: options.scopes.join(" "), accessTokenFormat: "jwt" };
}

const provider = new Provider(url, {
  clients: options.clients,
  jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }] },
  cookies: { keys: [randomUUID()] },
  scopes: ["openid", "offline_access", ...options.scopes],
  features: {
    clientCredentials: { enabled: true },
    devInteractions: { enabled: true },
    registration: { enabled: options.registration },
    resourceIndicators: { enabled: true, getResourceServerInfo: resourceServer },
    revocation: { enabled: true },
  },
  extraTokenClaims: () => options.claims,
  issueRefreshToken: () => true,
  rotateRefreshToken: true,
  expiresWithSession: () => false,
  ttl: {
    AccessToken: options.tokenSeconds,
    ClientCredentials: options.tokenSeconds,
    Grant: DAY,
    IdToken: DAY,
    Interaction: DAY,
    RefreshToken: DAY,
    Session: DAY,
  },
});

// A proxy may have ended TLS.
provider.proxy = true;
server.on("request", (request) => {
  request.headers["x-forwarded-proto"] = new URL(url).protocol.replace(":", "");
});
server.on("request", provider.callback());
process.stdin.on("end", () => process.exit()).resume();
process.stdout.write(`issuer ${url}\n`);
