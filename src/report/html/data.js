// The embedded report, its packed diffs, and the marks that the browser keeps for it.

/**
 * @typedef {{code: string, severity: string, line: number, new_line: number, message: string, help: string, text: string, known?: boolean}} Finding
 * @typedef {{meaning: string, old: string, new: string}} Example
 * @typedef {{verdict: string, repairs?: string[], reason?: string, difference?: string, group?: string, causes?: string[], unexplained?: boolean, generated?: boolean, examples?: Record<string, Example>, growth?: number, proposal?: string}} Test
 * @typedef {[pack: number, start: number, end: number]} Place
 * @typedef {{path: string, status: string, needs_review: boolean, error?: string, known?: boolean, findings: Finding[], test?: Test, diff?: Place, words?: string}} FileReport
 */

const byId = (/** @type {string} */ id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const report = data.report;
/** @type {FileReport[]} */
const files = report.files;
files.forEach((file, index) => (file.diff = data.diffs[index]));
const helpOfCode = new Map(Object.entries(data.help));
const meaningOfCode = new Map(Object.entries(report.causes));
const excerpts = new Map(Object.entries(data.excerpts));
const hasWritten = ["apply", "test"].includes(report.command);
const changeVerb = hasWritten ? "changed" : "would change";

/** So many unpacked packs stay in memory. */
const PACKS_KEPT = 8;
/** @type {Map<string, Promise<Uint8Array>>} */
const unpacked = new Map();

/** @param {string} id */
async function inflate(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {"diffs"|"excerpts"} kind @param {Place} [place] @returns {Promise<string>} */
async function unpack(kind, place) {
  if (!place || place[1] === place[2]) return "";
  const id = `${kind}-${place[0]}`;
  if (!unpacked.has(id)) unpacked.set(id, inflate(id));
  const pack = unpacked.get(id);
  if (unpacked.size > PACKS_KEPT) unpacked.delete(unpacked.keys().next().value);
  return unfold(new TextDecoder().decode((await pack).subarray(place[1], place[2])));
}

/** Gives the lines that `folding.rs` has joined back as removed and added ones. @param {string} hunks */
function unfold(hunks) {
  const lines = [];
  let added = [];
  for (const line of hunks.split("\n")) {
    if (line[0] === "~") {
      const [start, old, replacement, end] = line.slice(1).split("\x01");
      lines.push(`-${start}${old}${end}`);
      added.push(`+${start}${replacement}${end}`);
      continue;
    }
    if (added.length) lines.push(added.join("\n"));
    added = [];
    lines.push(line);
  }
  return lines.join("\n");
}

/** The files that are marked as reviewed. The version of the format is part of the key. */
const reviewed = {
  key: `irmigrate-reviewed-1-${data.id}`,
  /** @type {Set<string>} */
  paths: new Set(),
  isKept: true,
  load() {
    try {
      this.paths = new Set(JSON.parse(localStorage.getItem(this.key)));
    } catch (error) {
      this.isKept = error instanceof SyntaxError;
    }
  },
  /** @param {string} path @param {boolean} isReviewed */
  set(path, isReviewed) {
    this.paths[isReviewed ? "add" : "delete"](path);
    try {
      localStorage.setItem(this.key, JSON.stringify([...this.paths]));
    } catch {
      this.isKept = false;
    }
  },
};
