// Building the page. Text only ever becomes text nodes, so nothing from a ledger can become markup.

// Whatever a screen would hide or act on, line breaks included.
const INVISIBLE = /((?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** An element. A property that starts with "on" is a listener; false, null and undefined are left out. */
export function h(tag, properties, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  fill(element, children);
  return element;
}

/** Replace an element's content. The keyboard's focus stays on the control with the same data-key. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement.dataset.key : undefined;
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(isPresent)) {
    content.append(child instanceof Node ? child : visible(String(child)));
  }
  element.replaceChildren(content);
  if (focused) element.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

function isPresent(value) {
  return value !== false && value !== null && value !== undefined;
}

function visible(text) {
  const shown = document.createDocumentFragment();
  text.split(INVISIBLE).forEach((piece, index) => {
    const point = () => piece.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
    shown.append(index % 2 ? h("mark", null, `U+${point()}`) : piece);
  });
  return shown;
}

export const code = (...content) => h("code", null, content);
export const quiet = (...content) => h("p", { class: "quiet" }, content);
export const empty = (...content) => h("p", { class: "empty" }, content);
export const tag = (kind, text = kind) => h("span", { class: "tag", "data-is": kind }, text);
export const list = (items) => h("ul", null, items.map((item) => h("li", null, item)));
export const lines = (text) => text.split("\n").map((line, index) => [index > 0 && h("br"), line]);
export const number = (value) => value.toLocaleString("en");
export const time = (text) => text.replace("T", " ").replace(/\.\d+Z$/, "");
export const heading = (title, ...intro) => [h("h1", { tabindex: -1 }, title), intro.length > 0 && quiet(intro)];
export const button = (label, onclick, properties) => h("button", { type: "button", onclick, ...properties }, label);

/** A message from the server, in which `backticks` mark a command. */
export const prose = (text) => text.split("`").map((piece, index) => (index % 2 ? code(piece) : piece));

export function chainLink(id, content = code(id), key = id) {
  return h("a", { href: `#receipt=${encodeURIComponent(id)}`, "data-key": `link ${key}` }, content);
}

/** Rows of [name, ...values]. A row with no value is left out. */
export function facts(rows) {
  const shown = rows.map(([name, ...values]) => [name, values.filter(Boolean)]).filter(([, values]) => values.length);
  return h("dl", null, shown.map(([name, values]) => [h("dt", null, name), values.map((value) => h("dd", null, value))]));
}

export function notEstablished(gaps) {
  return gaps.length > 0 && h("section", { class: "gaps" }, h("h2", null, "Not established"), list(gaps.map(prose)));
}

export function brokenRules(errors) {
  const place = ({ sequenceNumber, rule }) => (isPresent(sequenceNumber) ? `Entry ${sequenceNumber}, rule ${rule} ` : `Rule ${rule} `);
  return errors.map((error) => h("p", null, h("strong", null, place(error)), code(error.code), `: ${error.message}`));
}

/** Say how an act ended, above the page. */
export function announce(...content) {
  const notice = document.getElementById("notice");
  fill(notice, h("div", { class: "notice good", tabindex: -1 }, content));
  notice.firstChild.focus();
}
