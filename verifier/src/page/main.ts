// The page's controls. Any change of files or options takes the verdict away at once, and starts the check again.

import { banner, element, quoted } from "./dom.ts";
import { KIND_NAMES, kindOf } from "./kinds.ts";
import { type Given, isSubject, type Job, plan } from "./plan.ts";
import { render } from "./render.ts";
import type { Message } from "./worker.ts";

const byId = <T extends HTMLElement>(id: string) => document.getElementById(id) as T;
const chooser = byId<HTMLInputElement>("chooser");
const receipt = byId<HTMLInputElement>("receipt");
const requirePerson = byId<HTMLInputElement>("require-person");
const progress = byId<HTMLProgressElement>("progress");
const workerUrl = URL.createObjectURL(new Blob([byId("worker").textContent], { type: "text/javascript" }));

let given: Given[] = [];
let worker: Worker | undefined;

/** Ends any check that is running, so that its verdict can never appear. */
function show(...content: HTMLElement[]): void {
  worker?.terminate();
  worker = undefined;
  byId("working").hidden = true;
  byId("verdict").replaceChildren(...content);
}

function button(label: string, onClick: () => void): HTMLElement {
  const made = element("button", label);
  made.addEventListener("click", onClick);
  return made;
}

function start(job: Job): void {
  show();
  const showProgress = (fraction: number) => {
    progress.value = fraction;
    byId("count").textContent = `Checking: ${Math.floor(100 * fraction)}%`;
  };
  showProgress(0);
  byId("working").hidden = false;
  const own = new Worker(workerUrl);
  worker = own;
  own.addEventListener("message", ({ data }: MessageEvent<Message>) => {
    if (own !== worker) return;
    if ("outcome" in data)
      show(
        ...render(
          data,
          job.unused.map(({ file }) => file.name),
        ),
      );
    else showProgress(data.fractionRead);
  });
  own.addEventListener("error", () => {
    if (own === worker)
      show(banner("caution", "There is no verdict", "This browser could not run the check."));
  });
  own.postMessage(job);
}

function fileRow(each: Given, job: Job | undefined): HTMLElement {
  const unused = job?.unused.includes(each) ? ". It plays no part in this check" : "";
  const remove = button("Remove", () => {
    given = given.filter((other) => other !== each);
    update();
  });
  remove.ariaLabel = `Remove ${each.file.name}`;
  return element(
    "li",
    element("span", quoted(each.file.name), element("small", `${KIND_NAMES[each.kind]}${unused}.`)),
    remove,
  );
}

function update(): void {
  const next = plan(given, { receipt: receipt.value.trim(), requirePerson: requirePerson.checked });
  const job = "job" in next ? next.job : undefined;
  byId("files").replaceChildren(...given.map((each) => fileRow(each, job)));
  if ("job" in next) start(next.job);
  else show(banner("plain", next.headline, next.advice));
}

async function add(files: File[]): Promise<void> {
  if (files.length === 0) return;
  show();
  const added = await Promise.all(files.map(async (file) => ({ file, kind: await kindOf(file) })));
  const isReplaced = (old: Given) =>
    added.some((each) => (isSubject(each) && isSubject(old)) || isSameFile(each.file, old.file));
  given = [...given.filter((old) => !isReplaced(old)), ...added];
  update();
}

function isSameFile(a: File, b: File): boolean {
  return a.name === b.name && a.size === b.size && a.lastModified === b.lastModified;
}

/** Chromium refuses to read a file that has changed on disk. Other browsers give no such sign. */
async function withdrawIfChanged(): Promise<void> {
  for (const each of given.filter(({ kind }) => kind !== "unreadable")) {
    if ((await kindOf(each.file)) !== "unreadable" || !given.includes(each)) continue;
    given = given.filter((other) => other !== each);
    update();
    show(
      banner("caution", "A file has changed", quoted(`${each.file.name} has changed or gone. Add it again.`)),
    );
  }
}

chooser.addEventListener("change", () => {
  void add([...(chooser.files ?? [])]);
  chooser.value = "";
});
addEventListener("dragover", (event) => {
  event.preventDefault();
  byId("drop").classList.add("over");
});
addEventListener("dragleave", () => byId("drop").classList.remove("over"));
addEventListener("drop", (event) => {
  event.preventDefault();
  byId("drop").classList.remove("over");
  void add([...(event.dataTransfer?.files ?? [])]);
});
addEventListener("focus", withdrawIfChanged);
receipt.addEventListener("input", update);
requirePerson.addEventListener("change", update);
byId("cancel").addEventListener("click", () => {
  show(banner("plain", "The check was cancelled", "There is no verdict.", button("Check again", update)));
});
update();
