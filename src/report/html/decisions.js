// What the reviewer has marked and decided, which the browser keeps, and the file for `accept --decisions`.

/** @typedef {{verdict: "accept"|"reject"|"xfail", reason?: string, group?: Group}} Decision */

const VERDICTS = new Map([
  ["accept", { verb: "Accept", label: "accepted", tone: "good", key: "a" }],
  ["reject", { verb: "Reject", label: "rejected", tone: "error", key: "r" }],
  ["xfail", { verb: "XFAIL", label: "XFAIL", tone: "review", key: "f" }],
]);
const FILE_NAME = "decisions.json";

const store = {
  /** The version of the format is part of the key. */
  key: `irmigrate-review-2-${data.id}`,
  /** Each is a finding's code, a space and a path. @type {Set<string>} */
  marks: new Set(),
  /** By `keyOf` a test or a group. @type {Map<string, Decision>} */
  decisions: new Map(),
  /** The file as it was last saved. */
  saved: "",
  isKept: true,
  load() {
    try {
      const { marks, decisions, saved = "" } = JSON.parse(localStorage.getItem(this.key)) ?? {};
      Object.assign(this, { marks: new Set(marks), decisions: new Map(decisions), saved });
    } catch (error) {
      this.isKept = error instanceof SyntaxError;
    }
  },
  keep() {
    try {
      localStorage.setItem(this.key, JSON.stringify({ marks: [...this.marks], decisions: [...this.decisions], saved: this.saved }));
    } catch {
      this.isKept = false;
    }
  },
};

/** What each decision since the page was opened has replaced. @type {[FileReport|Group, Decision|undefined][][]} */
const undoSteps = [];

const keyOf = (/** @type {FileReport|Group} */ subject) => (subject.path ? `test ${subject.path}` : `group ${subject.name}`);
const ownDecision = (/** @type {FileReport|Group} */ subject) => store.decisions.get(keyOf(subject));
const canAccept = (/** @type {FileReport|Group} */ subject) => !subject.path || subject.test.proposal !== undefined;

/** @param {[FileReport|Group, Decision|undefined][]} changes */
function setDecisions(changes) {
  for (const [subject, decision] of changes) decision ? store.decisions.set(keyOf(subject), decision) : store.decisions.delete(keyOf(subject));
  store.keep();
}

/** No decision takes one back. @param {(FileReport|Group)[]} subjects @param {Decision} [decision] */
function decide(subjects, decision) {
  undoSteps.push(subjects.map((subject) => [subject, ownDecision(subject)]));
  setDecisions(subjects.map((subject) => [subject, decision]));
}

/** What becomes of a test: its own decision, or else what those on its groups add up to. @param {FileReport} file @returns {Decision|undefined} */
function decisionOf(file) {
  const own = ownDecision(file);
  if (own || !file.groups.length) return own;
  const groupsWith = (/** @type {string} */ verdict) => file.groups.filter((group) => ownDecision(group)?.verdict === verdict);
  const accepted = groupsWith("accept");
  const isAccepted = (/** @type {string} */ cause) => file.test.accepted?.includes(cause) || accepted.some((group) => group.causes.includes(cause));
  const { test } = file;
  const isExplained = test.unexplained === false && test.causes.every(isAccepted);
  const hasProof = test.provable && (test.proof_accepted || groups.some((group) => group.kind === "proved" && ownDecision(group)?.verdict === "accept"));
  const isProved = hasProof && test.causes.every((cause) => isAccepted(cause) || test.proved_causes?.includes(cause));
  const group = groupsWith("xfail")[0] ?? groupsWith("reject")[0] ?? (canAccept(file) && (isExplained || isProved) ? accepted[0] : undefined);
  return group && { ...ownDecision(group), group };
}

/** The codes under which a file is reviewed, one by one. Notes count only if it has nothing else. @param {FileReport} file */
function codesOf({ findings }) {
  const forReview = findings.filter(({ severity }) => severity === "review");
  return findings.length ? (forReview.length ? forReview : findings).map(({ code }) => code) : [""];
}

/** Under one finding's code, or else under all of its own. A decision on a test settles its failure. @param {FileReport} file @param {string} finding */
function isReviewed(file, finding) {
  const isMarked = (/** @type {string} */ code) => store.marks.has(`${code} ${file.path}`) || (["test-fails", ""].includes(code) && decisionOf(file));
  return (finding ? [finding] : codesOf(file)).every(isMarked);
}

/** @param {FileReport} file @param {string} finding @param {boolean} isMarked */
function setReviewed(file, finding, isMarked) {
  const codes = finding ? [finding] : ["", ...file.findings.map(({ code }) => code)];
  for (const code of codes) store.marks[isMarked ? "add" : "delete"](`${code} ${file.path}`);
  store.keep();
}

/** The format is that of `decisions/file.rs`. */
function decisionFile() {
  const accepted = groups.filter((group) => ownDecision(group)?.verdict === "accept");
  const decided = files.map((file) => [file, decisionOf(file)]);
  const withVerdict = (/** @type {string} */ verdict) => decided.filter(([, decision]) => decision?.verdict === verdict);
  const tests = withVerdict("accept").flatMap(([file, { group }]) => (group ? [] : [file]));
  const rejected = withVerdict("reject").map(([{ path }]) => path);
  const file = {
    version: 1,
    causes: accepted.flatMap((group) => group.causes),
    proved: accepted.some(({ kind }) => kind === "proved") || undefined,
    tests: tests.map(({ path }) => path),
    xfail: Object.fromEntries(withVerdict("xfail").map(([{ path }, { reason }]) => [path, reason])),
    rejected: rejected.length ? rejected : undefined,
    seen: tests.length ? Object.fromEntries(tests.map(({ path, evidence }) => [path, evidence.fingerprint])) : undefined,
  };
  return `${JSON.stringify(file, null, 2)}\n`;
}

function saveDecisions() {
  store.saved = decisionFile();
  store.keep();
  element("a", { href: URL.createObjectURL(new Blob([store.saved], { type: "application/json" })), download: FILE_NAME }).click();
  drawDecisions();
  byId("taken").scrollIntoView({ block: "nearest" });
}

/** The last reason is offered again, since tests often share one. @param {string} what @returns {Promise<string|undefined>} */
function askReason(what) {
  const dialog = byId("asking");
  byId("question").textContent = `XFAIL ${what}: why?`;
  dialog.returnValue = "";
  dialog.showModal();
  byId("reason").select();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue ? byId("reason").value.trim() : undefined)));
}

/** Says whether the decision was taken. @param {(FileReport|Group)[]} subjects @param {string} verdict */
async function takeDecision(subjects, verdict) {
  const what = subjects.length > 1 ? count(subjects.length, "test") : (subjects[0].path ?? `the tests of ${subjects[0].name}`);
  const reason = verdict === "xfail" ? await askReason(what) : undefined;
  if (verdict === "xfail" && !reason) return false;
  decide(subjects, { verdict, reason });
  return true;
}

/** Buttons that decide on a test or a group. The one that is pressed takes the decision back. @param {FileReport|Group} subject @param {() => void} afterwards */
function decisionButtons(subject, afterwards) {
  const buttons = [...VERDICTS].map(([verdict, { verb, tone }]) => {
    const onclick = async () => {
      if (ownDecision(subject)?.verdict === verdict) decide([subject]);
      else if (!(await takeDecision([subject], verdict))) return;
      afterwards();
    };
    const disabled = verdict === "accept" && !canAccept(subject);
    return element("button", { className: `verdict ${tone}`, subject, verdict, disabled, title: disabled ? "No edit is proposed" : "", onclick }, verb);
  });
  buttons.forEach(showPressed);
  return element("span", { className: "verdicts", role: "group", ariaLabel: `Decision on ${subject.path ?? subject.name}` }, ...buttons);
}

/** @param {HTMLElement} button */
function showPressed(button) {
  button.ariaPressed = String(ownDecision(button.subject)?.verdict === button.verdict);
}

/** As in "XFAIL: why", or "accepted with its cause". @param {Decision} decision */
function describeDecision({ verdict, reason, group }) {
  return `${VERDICTS.get(verdict).label}${group ? ` with ${group.kind === "proved" ? "the proved tests" : group.name}` : ""}${reason ? `: ${reason}` : ""}`;
}

/** The count of what is decided, and the way to carry it out. */
function drawDecisions() {
  const [decided, isSaved] = [failing.map(decisionOf).filter(Boolean), store.saved === decisionFile()];
  Object.assign(byId("save"), { hidden: !store.decisions.size, textContent: isSaved ? "Saved" : "Save decisions", className: `plain ${isSaved ? "" : "unsaved"}` });
  byId("taken").hidden = !failing.length;
  const totals = [...VERDICTS].map(([verdict, { label }]) => {
    const tests = decided.filter((decision) => decision.verdict === verdict).length;
    return tests > 0 && link(`${number(tests)} ${label}`, () => go({ ...NO_FILTER, decision: verdict }, focusList));
  });
  const left = link(`${number(failing.length - decided.length)} undecided`, () => go({ ...NO_FILTER, decision: "none" }, focusList));
  const next = isSaved ? "Run this in the root, with the path of the saved file:" : "Save the decisions, and run this in the root:";
  const summary = element("p", {}, element("b", {}, `Of ${count(failing.length, "failing test")}: `), ...totals.flatMap((total) => [total, total && ", "]), left, `. ${next}`);
  byId("taken").replaceChildren(summary, acceptCommand("--decisions", FILE_NAME));
  document.querySelectorAll(".verdict[aria-pressed]").forEach(showPressed);
}
