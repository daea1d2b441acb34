// The test `runs`. See "Command lines" in docs/grant-format.md.

/** The values of a command's words. A wild word has none, so it is null. */
type Command = (string | null)[];

interface Entry {
  words: Command;
  open: boolean;
}

const WORD = /(?!=)(?:[\w@%+=:,./*?-]|(?<=[A-Za-z0-9])~|'[^']*'|"[^"$`\\!]*")+/y;
const NEXT_WORD = new RegExp(`[ \t]+(?:2>&1|2?>[ \t]*/dev/null|(${WORD.source}))`, "y");
const NEXT_COMMAND = new RegExp(String.raw`[ \t]*(?:&&|\|\||\|(?!\|)|;|\n)[ \t\n]*(${WORD.source})`, "y");
const FIRST_COMMAND = new RegExp(`[ \t\n]*(${WORD.source})`, "y");
const END = /[ \t]*;?[ \t\n]*/y;
const QUOTED = /'[^']*'|"[^"]*"/g;
const ONLY_PLAIN_CHARACTERS = /^[\t\n -~\x80-\ud7ff\ue000-\u{10ffff}]*$/u;
const KEYWORDS =
  "case coproc do done elif else esac fi for function if in select then time until while".split(" ");

/** The words of each command as they are written, or null if the line breaks the grammar. */
function scan(line: string): string[][] | null {
  let at = 0;
  function take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = at;
    const match = pattern.exec(line);
    if (match) at = pattern.lastIndex;
    return match;
  }
  const commands = [];
  for (let first = take(FIRST_COMMAND); first; first = take(NEXT_COMMAND)) {
    const words = [];
    for (let match: RegExpExecArray | null = first; match; match = take(NEXT_WORD)) {
      if (match[1] !== undefined) words.push(match[1]);
    }
    commands.push(words);
  }
  take(END);
  return commands.length > 0 && at === line.length && ONLY_PLAIN_CHARACTERS.test(line) ? commands : null;
}

function wordValue(word: string): string | null {
  return /[*?]/.test(word.replace(QUOTED, "")) ? null : word.replace(QUOTED, (quoted) => quoted.slice(1, -1));
}

function namesProgram([first]: Command): boolean {
  return !!first && !/=|^%/.test(first) && !KEYWORDS.includes(first);
}

export function readEntry(text: string): Entry | null {
  const [written] = scan(text) ?? [];
  if (!written) return null;
  const separators = text.replace(QUOTED, "q").replace(new RegExp(WORD.source, "g"), "w");
  const open = written.length > 1 && written.at(-1) === "...";
  const own = open ? written.slice(0, -1) : written;
  const words = own.map(wordValue);
  const wellFormed = /^w( +w)*$/.test(separators) && !own.includes("...") && !words.includes(null);
  return wellFormed && namesProgram(words) ? { words, open } : null;
}

function covers(entry: Entry | null, command: Command): boolean {
  if (!entry || (!entry.open && entry.words.length !== command.length)) return false;
  return entry.words.every((word, i) => word === command[i]);
}

export function runsOnly(line: string, operands: string[]): boolean {
  const entries = operands.map(readEntry);
  const commands = scan(line)?.map((words) => words.map(wordValue));
  return (
    commands?.every((command) => namesProgram(command) && entries.some((entry) => covers(entry, command))) ??
    false
  );
}

export function entryIsWithin(narrower: string, wider: string): boolean {
  const inner = readEntry(narrower);
  const outer = readEntry(wider);
  return !!inner && !!outer && covers(outer, inner.words) && (outer.open || !inner.open);
}
