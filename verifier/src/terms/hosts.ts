// The tests `host` and `domain`. See "Tests" in docs/grant-format.md.

import { isPrintable } from "./characters.ts";

const NAME = String.raw`[a-z0-9_-]+(?:\.[a-z0-9_-]+)*`;
const ADDRESS = String.raw`\[[0-9a-f:]+\]`;
const PORT = "(?::([1-9][0-9]{0,4}))?";

// Without the flag `u`, the flag `i` takes no other character for a letter of ASCII.
const URL_FORM = new RegExp(String.raw`^http(s?)://(${NAME}|${ADDRESS})${PORT}(?:[/?#][^ \\]*)?$`, "i");
const EMAIL_FORM = new RegExp(String.raw`^(?![.-])[\w'+=.-]+@(${NAME})$`, "i");
const HOST_OPERAND = new RegExp(String.raw`^((?:\*\.)?${NAME}|${ADDRESS})${PORT}$`);
const DOMAIN_OPERAND = new RegExp(String.raw`^(?:\*\.)?${NAME}$`);

export const isHostOperand = (text: string) => HOST_OPERAND.test(text);
export const isDomainOperand = (text: string) => DOMAIN_OPERAND.test(text);

export function standsFor(operand: string, name: string): boolean {
  return operand === name || (operand.startsWith("*.") && name.endsWith(operand.slice(1)));
}

export function readUrl(text: string): { host: string; port: string; usualPort: string } | null {
  const [, secure, host, port] = URL_FORM.exec(text) ?? [];
  if (host === undefined || !isPrintable(text)) return null;
  const usualPort = secure ? "443" : "80";
  return { host: host.toLowerCase(), port: port ?? usualPort, usualPort };
}

export function domainOf(address: string): string | null {
  return EMAIL_FORM.exec(address)?.[1]?.toLowerCase() ?? null;
}

export function isAtAnyHost(text: string, operands: string[]): boolean {
  const url = readUrl(text);
  if (!url) return false;
  return operands.some((operand) => {
    const [, host = "", port = url.usualPort] = HOST_OPERAND.exec(operand) ?? [];
    return standsFor(host, url.host) && port === url.port;
  });
}

export function isAtAnyDomain(text: string, operands: string[]): boolean {
  const domain = domainOf(text);
  return domain !== null && operands.some((operand) => standsFor(operand, domain));
}
