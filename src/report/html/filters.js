// Which files are listed. Every figure on the page is counted by `select`, as the list is.

/** @typedef {{view: string, cause: string, finding: string, group: string, folder: string, search: string, diffs: string, hide: string, file: string}} State */

const isOpen = (/** @type {Finding} */ finding) => finding.severity === "review" && !finding.known;
const hasVerdict = (/** @type {string} */ verdict) => (/** @type {FileReport} */ file) => file.test?.verdict === verdict;
const hasBaseline = report.has_baseline || files.some((file) => file.known || file.findings.some((finding) => finding.known));
const hasTests = Boolean(report.summary.tests);

/** @type {Map<string, {label: string, tone: string, holds: (file: FileReport) => boolean}>} */
const VIEWS = new Map(
  [
    ["review", "Needs review", "review", true, (file) => file.needs_review],
    ["new", "Not in the baseline", "review", hasBaseline, (file) => (file.status !== "unchanged" && !file.known) || file.findings.some(isOpen)],
    ["newly-failing", "Newly failing", "error", hasTests, hasVerdict("newly-failing")],
    ["passed", "Passed", "good", hasTests, hasVerdict("passed")],
    ["repaired", "Repaired", "good", hasTests, (file) => Boolean(file.test?.repairs)],
    ["already-failing", "Already failing", "note", hasTests, hasVerdict("already-failing")],
    ["not-run", "Not run", "note", hasTests, hasVerdict("not-run")],
    ["changed", hasWritten ? "Changed" : "Would change", "changed", true, (file) => file.status === "changed"],
    ["error", "Errors", "error", !hasTests || report.summary.errors, (file) => file.status === "error"],
    ["all", "All reported files", "", true, () => true],
  ].flatMap(([name, label, tone, isOffered, holds]) => (isOffered ? [[name, { label, tone, holds }]] : [])),
);

/** @type {State} */
const NO_FILTER = { view: "all", cause: "", finding: "", group: "", folder: "", search: "", diffs: "", hide: "", file: "" };
/** @type {State} */
const OPENING = { ...NO_FILTER, view: ["new", "review", "error"].find((view) => VIEWS.has(view) && files.some(VIEWS.get(view).holds)) ?? "all" };

/** A folder ends in `/`. With a `.` after that, it stands for its own files, without those of subfolders. @param {string} path @param {string} folder */
function liesIn(path, folder) {
  return folder.endsWith(".") ? path.slice(0, path.lastIndexOf("/") + 1) === folder.slice(0, -1) : path.startsWith(folder);
}

const folderLabel = (/** @type {string} */ folder) => (folder.endsWith(".") ? `${folder.slice(0, -1) || "./"} (without subfolders)` : folder);
/** The kind of difference of a test, if causes do not explain it. */
const groupOf = (/** @type {FileReport} */ file) => (file.test?.unexplained === false ? undefined : file.test?.group);
const wordsOf = (/** @type {string} */ search) => search.toLowerCase().split(/\s+/).filter(Boolean);

/** All that the page says about a file, but its diff. @param {FileReport} file */
function searchText(file) {
  const ofTest = (/** @type {Test} */ test) => [test.reason, test.group, test.difference, test.proposal, test.causes, test.repairs];
  const ofFinding = (/** @type {Finding} */ finding) => [finding.code, finding.message, finding.text];
  return (file.words ??= [file.path, file.error, ...ofTest(file.test ?? {}), ...file.findings.flatMap(ofFinding)].join("\n").toLowerCase());
}

/** The last search that has gone through the diffs, with what it found. */
let inDiffs = { search: "", found: new Set() };

/** Gives up once `isWanted` no longer holds. @param {string} search @param {() => boolean} isWanted */
async function searchDiffs(search, isWanted) {
  const patterns = wordsOf(search).map((word) => [word, new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i")]);
  const found = new Set();
  for (const file of files) {
    const diff = await unpack("diffs", file.diff);
    if (!isWanted()) return;
    if (patterns.every(([word, pattern]) => searchText(file).includes(word) || pattern.test(diff))) found.add(file);
  }
  inDiffs = { search, found };
}

/** The files that a state lists. @param {State} state */
function select({ view, cause, finding, group, folder, search, diffs, hide }) {
  const [words, { holds }] = [wordsOf(search), VIEWS.get(view)];
  const isFound = diffs && inDiffs.search === search ? (file) => inDiffs.found.has(file) : (file) => words.every((word) => searchText(file).includes(word));
  return files.filter(
    (file) =>
      holds(file) &&
      liesIn(file.path, folder) &&
      (!cause || file.test?.causes?.includes(cause)) &&
      (!finding || file.findings.some(({ code }) => code === finding)) &&
      (!group || groupOf(file) === group) &&
      (!hide || !reviewed.paths.has(file.path)) &&
      (!words.length || isFound(file)),
  );
}

/** @returns {State} */
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = Object.fromEntries(Object.entries(OPENING).map(([key, value]) => [key, given.get(key) ?? value]));
  return VIEWS.has(state.view) ? state : { ...state, view: OPENING.view };
}

/** @param {State} state */
function addressOf(state) {
  const given = Object.entries(state).filter(([key, value]) => value !== OPENING[key]);
  return `#${new URLSearchParams(given)}`.replaceAll("%2F", "/");
}
