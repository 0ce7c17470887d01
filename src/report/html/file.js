// One file: its row in the list and, once that is opened, its test, its findings and its diff.

/** How many rows of a diff are drawn at first, and with each "more". */
const DIFF_ROWS = 300;
/** In a long diff, so many rows on each side of a finding or a match are drawn at once. */
const AROUND = 8;
const MOST_MATCHES = 20;

const REPAIRS = new Map([
  ["casts-kept", "its casts were kept"],
  ["checks-repaired", "its stale checks were repaired"],
  ["checks-regenerated", "its checks were regenerated"],
  ["checks-accepted", "its new checks were accepted"],
]);

/** @param {FileReport} file */
function fileRow(file) {
  const tones = new Map();
  const verdict = VIEWS.get(file.test?.repairs ? "repaired" : file.test?.verdict);
  if (verdict) tones.set(verdict.label.toLowerCase(), verdict.tone);
  for (const cause of file.test?.causes ?? []) tones.set(cause, "review");
  for (const { code, severity, known } of file.findings) {
    if (tones.get(code) !== "review" && !(code === "test-fails" && verdict)) tones.set(code, known ? "note" : severity);
  }
  if (file.status !== "unchanged") tones.set(file.error ? "error" : changeVerb, file.status);
  if (file.known || (file.needs_review && !file.findings.some(isOpen))) tones.set("in the baseline", "note");
  const tags = element("span", { className: "tags" }, ...[...tones].map(([text, tone]) => element("span", { className: `tag ${tone}` }, text)));
  const why = file.error ?? (file.test?.verdict === "not-run" && file.test.reason);

  const row = element("div", { className: "file", file });
  const opener = element("button", { className: "opener", ariaExpanded: "false", onclick: () => toggleFile(row) }, pathLabel(file.path), tags, why && element("span", { className: "meaning" }, prose(why)));
  const mark = element("input", { type: "checkbox", title: "Reviewed", ariaLabel: `${file.path} is reviewed`, checked: reviewed.paths.has(file.path) });
  mark.onchange = () => markFile(row, mark.checked);
  row.append(element("div", { className: "head" }, element("label", {}, mark), opener));
  return Object.assign(row, { opener, mark });
}

/** @param {HTMLElement} row @param {boolean} isOpen */
async function setOpen(row, isOpen) {
  row.opener.ariaExpanded = String(isOpen);
  if (row.body) row.body.hidden = !isOpen;
  if (row.body || !isOpen) return;
  row.body = row.appendChild(element("div", { className: "body", ariaBusy: "true" }));
  try {
    const [diff, around] = await Promise.all([unpack("diffs", row.file.diff), unpack("excerpts", excerpts.get(row.file.path))]);
    row.body.append(fileBody(row.file, diff, around));
  } catch (error) {
    row.body.append(fileBody(row.file, "", ""), element("p", { className: "finding error" }, `This browser cannot unpack the diff: ${error}`));
  }
  row.body.ariaBusy = "false";
}

/** @param {FileReport} file @param {string} diff @param {string} around */
function fileBody(file, diff, around) {
  const body = element("div", {}, file.error && element("div", { className: "finding error" }, file.error), file.test && testSection(file));
  const hunks = `${diff}${around}`.split(/^(?=@@ -)/m);
  const start = (/** @type {string} */ hunk) => parseInt(hunk.slice(4));
  const rows = parseHunks(hunks.sort((a, b) => start(a) - start(b)).join(""));
  const inRows = new Set(rows.map((row) => row.old));
  const title = !diff ? "Findings" : hasWritten ? "The edit that this run has made" : "The edit that the migration would make";
  if (rows.length || file.findings.length) body.append(element("h3", {}, title));
  /** @type {Map<number, HTMLElement[]>} */
  const atLine = new Map();
  for (const finding of file.findings) {
    const box = findingBox(finding, !inRows.has(finding.line));
    if (!inRows.has(finding.line)) {
      body.append(box);
      continue;
    }
    atLine.set(finding.line, [...(atLine.get(finding.line) ?? []), box]);
    const jump = link("Show in the diff", () => focusOn(box, "center"));
    if (rows.length > 40) body.append(element("div", { className: `finding ${finding.severity}` }, ...findingTitle(finding), " ", jump));
  }
  body.append(diffTable(rows, atLine));
  if (!file.diff && file.status === "changed") body.append(element("p", { className: "faint" }, "This page does not hold the file's diff."));
  return body;
}

/** Draws the start of a diff and the rows around each finding, with buttons for what lies between. @param {Row[]} rows @param {Map<number, HTMLElement[]>} atLine */
function diffTable(rows, atLine) {
  const draw = (/** @type {number} */ from, /** @type {number} */ to) => {
    const part = rows.slice(from, to);
    markWords(part);
    return part.flatMap((row) => [diffRow(row), ...(atLine.get(row.old) ?? [])]);
  };
  const gap = (/** @type {number} */ from, /** @type {number} */ to) => {
    const button = element("button", { className: "link unfold" }, `Show more (${count(to - from, "line")} left out here)`);
    button.onclick = () => {
      const end = Math.min(to, from + 3 * DIFF_ROWS);
      const drawn = draw(from, end);
      button.replaceWith(...drawn, end < to ? gap(end, to) : "");
      focusOn(drawn[0]);
    };
    return button;
  };
  const words = state.diffs ? wordsOf(state.search) : [];
  const isDrawn = new Uint8Array(rows.length).fill(1, 0, DIFF_ROWS);
  let matches = 0;
  rows.forEach((row, index) => {
    const isMatch = words.length && words.every((word) => row.text.toLowerCase().includes(word)) && matches++ < MOST_MATCHES;
    if (atLine.has(row.old) || isMatch) isDrawn.fill(1, Math.max(0, index - AROUND), index + AROUND + 1);
  });
  const table = element("div", { className: "diff" });
  for (let from = 0, to; from < rows.length; from = to) {
    to = isDrawn.indexOf(1 - isDrawn[from], from);
    if (to < 0) to = rows.length;
    for (const node of isDrawn[from] || to - from <= AROUND ? draw(from, to) : [gap(from, to)]) table.append(node);
  }
  return table;
}

/** @param {FileReport} file */
function testSection({ path, test }) {
  const say = (/** @type {string} */ text) => element("p", {}, prose(text));
  const reason = test.reason ? `: ${test.reason}` : "";
  const repairs = (test.repairs ?? []).map((repair) => REPAIRS.get(repair) ?? repair).join(" and ");
  const verdicts = { passed: `The test passes${repairs && ` since ${repairs}`}.`, "already-failing": `The test was already failing${reason}.`, "not-run": `The test was not run${reason}.` };
  const section = element("section", {}, verdicts[test.verdict] && say(verdicts[test.verdict]));
  const causes = (test.causes ?? []).map((cause) => element("li", {}, link(cause, () => go({ cause }, focusList)), " ", prose(test.examples?.[cause]?.meaning ?? "")));
  const growth = test.growth ? `: the code ${test.growth > 0 ? "gains" : "loses"} ${count(Math.abs(test.growth), "instruction")}` : "";
  if (test.unexplained && test.difference) causes.push(element("li", {}, `No cause explains ${causes.length ? "the rest" : "it"}${growth}.`));
  if (causes.length) section.append(element("h3", {}, "Causes"), element("ul", {}, ...causes));
  if (test.difference) section.append(element("h3", {}, "How the output differs"), outputs(test.difference));
  if (test.verdict !== "newly-failing") return section;
  if (test.proposal === undefined) {
    section.append(element("h3", {}, "No proposed edit"), say(`The test has to be mended by hand${reason}.`));
    return section;
  }
  const heading = `Proposed edit to its ${test.generated ? "generated " : ""}checks, not yet made`;
  const command = acceptCommand(path.startsWith("-") ? `./${path}` : path);
  section.append(element("h3", {}, heading), say("If the new output is right, run this in the root:"), command, diffTable(parseHunks(test.proposal), new Map()));
  return section;
}

/** @param {Finding} finding */
function findingTitle(finding) {
  const moved = hasWritten && finding.new_line !== finding.line ? ` (now ${finding.new_line})` : "";
  const place = element("span", { className: "faint" }, ` line ${finding.line}${moved}${finding.known ? ", in the baseline" : ""}: `);
  return [element("b", {}, finding.code), place, prose(finding.message)];
}

/** @param {Finding} finding @param {boolean} quotesItsLine */
function findingBox(finding, quotesItsLine) {
  const help = element("div", { className: "faint" }, prose(finding.help || helpOfCode.get(finding.code)));
  const source = quotesItsLine && finding.text && element("pre", {}, finding.text);
  return element("div", { className: `finding ${finding.severity}` }, ...findingTitle(finding), source, help);
}
