// The ledger's decisions, newest first.

import { chainLink, code, empty, fill, h, heading, list, number, prose, quiet, tag, time } from "./dom.js";
import { addressOf, filters, queryInAddress } from "./filters.js";
import { showTrouble } from "./live.js";
import { Search } from "./search.js";

const TYPING_PAUSE_MS = 200;

export function decisions() {
  const live = new Results(queryInAddress());
  const lookUp = (event) => {
    event.preventDefault();
    location.hash = `#receipt=${encodeURIComponent(event.target.elements.wanted.value.trim())}`;
  };
  const byId = h("form", { class: "look-up", onsubmit: lookUp }, h("label", null, "Receipt or grant id", h("input", { name: "wanted", required: true })), h("button", null, "Open"));
  const intro = ["What the ledger records, as it happens. ", code("pfc verify"), " audits it."];
  const top = h("div", { class: "top" }, h("div", null, heading("Decisions", intro)), byId);
  return { live, content: [top, filters(queryInAddress(), (query) => live.start(query)), live.element] };
}

class Results {
  element = h("div");
  #search;
  #running;
  #drawn;
  #typing;

  constructor(query) {
    this.#search = new Search(query);
  }

  /** What the earlier filter found goes at once, so that it is never taken for this one's. */
  start(query) {
    [this.#search, this.#running, this.#drawn] = [new Search(query), null, null];
    fill(this.element, empty("Searching…"));
    clearTimeout(this.#typing);
    this.#typing = setTimeout(() => this.refresh().catch((error) => showTrouble(prose(error.message))), TYPING_PAUSE_MS);
  }

  refresh() {
    const search = this.#search;
    this.#running ??= this.#run(search).finally(() => search === this.#search && (this.#running = null));
    return this.#running;
  }

  async #run(search) {
    const isWanted = () => search === this.#search && this.element.isConnected;
    const goesOn = (entry) => {
      if (isWanted() && !this.#drawn) fill(this.element, empty(`Searching… ${number(entry)} entries to go.`));
      return isWanted();
    };
    const answer = await search.page(goesOn).catch((error) => {
      if (error.status !== 400) throw error;
      return { mistake: error.message };
    });
    const text = JSON.stringify(answer);
    if (!isWanted() || text === this.#drawn) return;
    this.#drawn = text;
    fill(this.element, answer.mistake ? h("p", { class: "notice warn" }, prose(answer.mistake)) : draw(answer, search.query));
  }
}

function draw({ rows, next, unsearched }, { before, ...query }) {
  const isWhole = next === null && !before && Object.keys(query).every((name) => name === "arguments");
  const titles = ["Time (UTC)", "Event", "Tool or id", "Grant", "Detail"].map((title) => h("th", null, title));
  const head = h("thead", null, h("tr", null, h("th", { class: "num" }, "Entry"), titles));
  const pages = [
    before && h("a", { href: addressOf(query), "data-key": "newest" }, "‹ Newest"),
    next !== null && h("a", { href: addressOf({ ...query, before: next }), "data-key": "older" }, "Older ›"),
  ];
  const warning = shortfall(Object.entries(unsearched));
  const nothing = warning ? "Nothing that could be searched" : before ? "Nothing older" : "Nothing in the ledger";
  return [
    isWhole && nextStep(new Set(rows.map(({ what }) => what))),
    warning,
    rows.length ? h("table", { class: "decisions" }, head, h("tbody", null, rows.map(row))) : empty(`${nothing} matches.`),
    pages.some(Boolean) && h("p", { class: "actions pages" }, pages),
  ];
}

function nextStep(events) {
  if (events.has("allowed") || events.has("refused")) return null;
  const [title, ...steps] = events.has("delegated")
    ? ["No call has come yet", "Put pfc in front of your client's servers with `pfc wrap`, if you have not, and restart the client.", "If a call that you made is missing here, `pfc doctor` says why."]
    : ["Nothing is granted yet", "To guard a coding agent, run `pfc setup claude-code`, or name another client.", "To grant one tool, run `pfc grant --tool CONNECTOR:TOOL --name NAME`."];
  const playground = ["To see pfc at work first, open the ", h("a", { href: "#playground" }, "playground"), "."];
  return h("section", { class: "node card next-step" }, h("h2", null, title), list([...steps.map(prose), playground]));
}

function shortfall(causes) {
  const calls = causes.reduce((sum, [, count]) => sum + count, 0);
  const each = causes.map(([cause, count]) => `${number(count)} ${cause}`).join("; ");
  return calls > 0 && h("p", { class: "notice warn" }, `${number(calls)} ${calls === 1 ? "call" : "calls"} could not be searched: ${each}.`);
}

function row({ sequenceNumber, time: at, what, subject, grant, detail, artifactId, breaksARule, signedIn, arguments: given }) {
  return h(
    "tr",
    null,
    h("td", { class: "num", "data-label": "Entry" }, sequenceNumber),
    h("td", { class: "time" }, time(at)),
    h("td", { class: "event" }, tag(what === "allowed" && detail === "failed" ? detail : what), breaksARule && [" ", tag("violation")]),
    h("td", { class: "wide subject" }, artifactId === null ? code(subject) : chainLink(artifactId, code(subject), sequenceNumber), given !== null && quiet(code(given))),
    h("td", { class: "grant" }, grant, signedIn !== null && quiet("for ", h("bdi", null, signedIn))),
    h("td", { class: "wide quiet detail" }, detail),
  );
}
