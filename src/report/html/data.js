// The embedded report, its groups of failing tests, and its packed diffs.

/**
 * @typedef {{code: string, severity: string, line: number, new_line: number, message: string, help: string, text: string, known?: boolean}} Finding
 * @typedef {{meaning: string, old: string, new: string}} Example
 * @typedef {{verdict: string, repairs?: string[], reason?: string, error?: string, behaviour?: string, causes?: string[], accepted?: string[], proved_causes?: string[], provable?: boolean, proof_accepted?: boolean, unexplained?: boolean, generated?: boolean, examples?: Record<string, Example>, growth?: number, proposal?: string}} Test
 * @typedef {[pack: number, start: number, end: number]} Place
 * @typedef {{title: string, is_folded: boolean, lines: number, place: Place}} DifferencePart
 * @typedef {{behaviour: string[], parts: DifferencePart[], proposal: ?Place, fingerprint: ?string}} Evidence
 * @typedef {{kind: string, heading: string, name: string, meaning: string, effect: string, causes: string[], flags: string[], examples: Example[], files: FileReport[]}} Group
 * @typedef {{path: string, status: string, needs_review: boolean, error?: string, known?: boolean, findings: Finding[], test?: Test, diff?: Place, evidence?: Evidence, groups: Group[], words?: string}} FileReport
 */

const byId = (/** @type {string} */ id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const report = data.report;
/** @type {FileReport[]} */
const files = report.files;
files.forEach((file, index) => Object.assign(file, { diff: data.diffs[index], evidence: data.evidence[index], groups: [] }));
/** In the order of `report/order.rs`. @type {Group[]} */
const groups = data.groups.map((group) => ({ ...group, files: group.files.map((index) => files[index]) }));
for (const group of groups) for (const file of group.files) file.groups.push(group);
const groupNamed = (/** @type {string} */ name) => groups.find((group) => group.name === name);
/** A test that causes do not settle stands with its other group. */
const standsWith = (/** @type {Group} */ group) => (/** @type {FileReport} */ file) => group.kind !== "cause" || file.groups.every(({ kind }) => kind === "cause");
const failing = [...new Set(groups.flatMap((group) => group.files.filter(standsWith(group))))];
/** The failing tests by their groups, and then the other files by their paths. */
const ordered = [...new Set([...failing, ...files])];
const hasPacks = files.some((file) => file.diff || file.evidence);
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

/** @param {"diffs"|"excerpts"|"evidence"} kind @param {Place} [place] @returns {Promise<string>} */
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
