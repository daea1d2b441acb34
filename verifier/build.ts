// Builds the Node program and the page into a folder: the package's own, or the one that is named.

import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync, type Platform } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const read = (path: string) => readFileSync(join(here, path), "utf8").replaceAll("\r\n", "\n");
const sha256 = (text: string, encoding: "hex" | "base64") =>
  createHash("sha256").update(text).digest(encoding);

/** tests/test_built_verifier.py computes this again, to show without Node that the built files are current. */
function digestOfSources(): string {
  const sources = readdirSync(join(here, "src"), { recursive: true, encoding: "utf8" })
    .map((path) => `src/${path.replaceAll("\\", "/")}`)
    .filter((path) => /\.(ts|css|html)$/.test(path) && statSync(join(here, path)).isFile());
  const paths = [...sources, "build.ts", "package.json", "tsconfig.json"].sort();
  return sha256(paths.map((path) => `${sha256(read(path), "hex")}  ${path}\n`).join(""), "hex");
}

function notice(): string {
  const libraries = Object.entries(JSON.parse(read("package.json")).dependencies);
  return [
    "pfc's second verifier. `make verifier` builds this file from the folder verifier/ of pfc's source.",
    `Digest of the sources: ${digestOfSources()}`,
    ...libraries.map(
      ([name, version]) => `It includes ${name} ${version}.\n${read(`node_modules/${name}/LICENSE`).trim()}`,
    ),
  ].join("\n\n");
}

function bundle(entry: string, platform: Platform): string {
  const { outputFiles } = buildSync({
    absWorkingDir: here,
    entryPoints: [entry],
    bundle: true,
    write: false,
    legalComments: "none",
    platform,
    format: platform === "node" ? "esm" : "iife",
    target: "es2022",
  });
  return outputFiles.map((file) => file.text).join("");
}

function page(): string {
  const script = `\n${bundle("src/page/main.ts", "browser")}`;
  const worker = `\n${bundle("src/page/worker.ts", "browser")}`;
  const style = `\n${read("src/page/page.css")}`;
  if (/<!--|<\/?script/i.test(script + worker))
    throw new Error("A script holds text that would end its element.");
  // The worker is made from a blob, so it inherits this policy.
  const policy = [
    "default-src 'none'",
    `script-src 'sha256-${sha256(script, "base64")}'`,
    `style-src 'sha256-${sha256(style, "base64")}'`,
    "worker-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
  const parts: Record<string, string> = {
    policy: `<meta http-equiv="Content-Security-Policy" content="${policy}">`,
    style: `<style>${style}</style>`,
    scripts: `<script type="text/plain" id="worker">${worker}</script>\n<script type="module">${script}</script>`,
    notice: `<!--\n${notice()}\n-->`,
  };
  return read("src/page/page.html").replace(/<!-- build: (\w+) -->/g, (mark, name) => parts[name] ?? mark);
}

const folder = process.argv[2] ?? join(here, "../pfc/verifier");
mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, "verify.mjs"), `/*\n${notice()}\n*/\n${bundle("src/node/main.ts", "node")}`);
writeFileSync(join(folder, "verify.html"), page());
