// Which files are listed. Every figure on the page is counted by `select`, as the list is.

/** @typedef {{view: string, group: string, decision: string, finding: string, folder: string, search: string, diffs: string, hide: string, file: string}} State */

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
const NO_FILTER = { view: "all", group: "", decision: "", finding: "", folder: "", search: "", diffs: "", hide: "", file: "" };
/** @type {State} */
const OPENING = { ...NO_FILTER, view: ["new", "review", "error"].find((view) => VIEWS.has(view) && files.some(VIEWS.get(view).holds)) ?? "all" };

/** A folder ends in `/`. With a `.` after that, it stands for its own files, without those of subfolders. @param {string} path @param {string} folder */
function liesIn(path, folder) {
  return folder.endsWith(".") ? path.slice(0, path.lastIndexOf("/") + 1) === folder.slice(0, -1) : path.startsWith(folder);
}

const folderLabel = (/** @type {string} */ folder) => (folder.endsWith(".") ? `${folder.slice(0, -1) || "./"} (without subfolders)` : folder);
const wordsOf = (/** @type {string} */ search) => search.toLowerCase().split(/\s+/).filter(Boolean);

/** All that the page says about a file, but what is packed. @param {FileReport} file */
function searchText(file) {
  const ofTest = (/** @type {Test} */ test) => [test.reason, test.error, test.behaviour, test.causes, test.repairs];
  const ofFinding = (/** @type {Finding} */ finding) => [finding.code, finding.message, finding.text];
  return (file.words ??= [file.path, file.error, ...ofTest(file.test ?? {}), ...file.findings.flatMap(ofFinding)].join("\n").toLowerCase());
}

/** The part of a path that a word stands for. It may be absolute, start with `./`, or end in `:LINE`. @param {string} word */
function asPath(word) {
  const plain = word.replace(/(:\d+)+:?$/, "").replaceAll("\\", "/");
  const paths = files.map(({ path }) => path.toLowerCase());
  if (!plain || paths.some((path) => path.includes(plain))) return plain || word;
  // The page may be read on another machine, so any folders may come before the root.
  const tails = [...plain.matchAll(/\/(?=.)/g)].map(({ index }) => plain.slice(index + 1));
  return tails.find((tail) => paths.some((path) => path === tail || (path.startsWith(tail) && (tail.includes("/") || path[tail.length] === "/")))) ?? word;
}

/** The file that a search names by its whole path. @param {string} search */
function fileNamed(search) {
  const path = asPath(search.trim().toLowerCase());
  return files.find((file) => file.path.toLowerCase() === path);
}

/** For each word of a search, whether a file has it outside its packs. @param {string} search @returns {((file: FileReport) => boolean)[]} */
function wordTests(search) {
  return wordsOf(search).map((word) => {
    const path = asPath(word);
    return (file) => searchText(file).includes(word) || (path !== word && file.path.toLowerCase().includes(path));
  });
}

/** The last search that has gone through the diffs, with what it found. */
let inDiffs = { search: "", found: new Set() };

/** Gives up once `isWanted` no longer holds. @param {string} search @param {() => boolean} isWanted */
async function searchDiffs(search, isWanted) {
  const patterns = wordsOf(search).map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
  const tests = wordTests(search);
  const found = new Set();
  for (const file of files) {
    const places = [file.evidence?.proposal, ...(file.evidence?.parts ?? []).map(({ place }) => place)];
    const texts = await Promise.all([unpack("diffs", file.diff), ...places.map((place) => unpack("evidence", place))]);
    if (!isWanted()) return;
    if (patterns.every((pattern, index) => tests[index](file) || texts.some((text) => pattern.test(text)))) found.add(file);
  }
  inDiffs = { search, found };
}

/** The files that a state lists. @param {State} state */
function select({ view, group, decision, finding, folder, search, diffs, hide }) {
  const [tests, { holds }] = [wordTests(search), VIEWS.get(view)];
  const isFound = diffs && inDiffs.search === search ? (file) => inDiffs.found.has(file) : (file) => tests.every((test) => test(file));
  return (groupNamed(group)?.files ?? ordered).filter(
    (file) =>
      holds(file) &&
      liesIn(file.path, folder) &&
      (!decision || (file.groups.length && (decisionOf(file)?.verdict ?? "none") === decision)) &&
      (!finding || file.findings.some(({ code }) => code === finding)) &&
      (!hide || !isReviewed(file, finding)) &&
      (!tests.length || isFound(file)),
  );
}

/** The state, without the filters that hide this file. @param {State} state @param {FileReport} [file] */
function revealing(state, file) {
  if (!file || (state.diffs && inDiffs.search !== state.search)) return state;
  const hides = (/** @type {string} */ key) => !select({ ...NO_FILTER, finding: key === "hide" ? state.finding : "", diffs: state.diffs, [key]: state[key] }).includes(file);
  return { ...state, ...Object.fromEntries(Object.entries(NO_FILTER).filter(([key]) => hides(key))) };
}

/** @returns {State} */
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = Object.fromEntries(Object.entries(OPENING).map(([key, value]) => [key, given.get(key) ?? value]));
  if (!VIEWS.has(state.view)) state.view = OPENING.view;
  if (!groupNamed(state.group)) state.group = "";
  if (!VERDICTS.has(state.decision) && state.decision !== "none") state.decision = "";
  const file = files.find(({ path }) => path === state.file);
  return revealing(state, file ?? fileNamed(state.search));
}

/** @param {State} state */
function addressOf(state) {
  const given = Object.entries(state).filter(([key, value]) => value !== OPENING[key]);
  return `#${new URLSearchParams(given)}`.replaceAll("%2F", "/");
}
