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

const BEHAVIOURS = new Map([
  ["same", ["proved the same", "good"]],
  ["assumes-more", ["assumes more", "review"]],
  ["differs", ["behaves differently", "error"]],
]);
/** A test's row names so many of its causes. */
const MOST_TAGGED_CAUSES = 2;

/** @param {FileReport} file */
function fileRow(file) {
  const { behaviour, growth, causes = [] } = file.test ?? {};
  const tones = new Map(BEHAVIOURS.has(behaviour) ? [BEHAVIOURS.get(behaviour)] : []);
  if (growth) tones.set(`${growth > 0 ? "+" : "−"}${count(Math.abs(growth), "instruction")}`, growth > 0 ? "error" : "note");
  for (const cause of causes.length > MOST_TAGGED_CAUSES ? [count(causes.length, "cause")] : causes) tones.set(cause, "review");
  const verdict = VIEWS.get(file.test?.repairs ? "repaired" : file.test?.verdict);
  if (verdict && !(file.test.verdict === "newly-failing" && tones.size)) tones.set(verdict.label.toLowerCase(), verdict.tone);
  for (const { code, severity, known } of file.findings) {
    if (tones.get(code) !== "review" && !(code === "test-fails" && verdict)) tones.set(code, known ? "note" : severity);
  }
  if (file.status !== "unchanged") tones.set(file.error ? "error" : changeVerb, file.status);
  if (file.known || (file.needs_review && !file.findings.some(isOpen))) tones.set("in the baseline", "note");
  const tags = element("span", { className: "tags" }, ...[...tones].map(([text, tone]) => element("span", { className: `tag ${tone}` }, text)));
  const why = file.error ?? file.test?.error ?? (file.test?.verdict === "not-run" && file.test.reason);

  const row = element("div", { className: "file", file });
  const outcome = tags.insertBefore(element("span", {}), tags.firstChild);
  const opener = element("button", { className: "opener", ariaExpanded: "false", onclick: () => toggleFile(row) }, pathLabel(file.path), tags, why && element("span", { className: "meaning" }, prose(why)));
  const mark = element("input", { type: "checkbox", title: "Reviewed", ariaLabel: `${file.path} is reviewed` });
  mark.onchange = () => markFile(row, mark.checked);
  row.append(element("div", { className: "head" }, element("label", {}, mark), opener, file.groups.length > 0 && decisionButtons(file, () => showDecisions(file))));
  return showStatus(Object.assign(row, { opener, mark, outcome }));
}

/** Shows whether a row's file is reviewed, and what has been decided on it. @param {HTMLElement} row */
function showStatus(row) {
  const decision = decisionOf(row.file);
  row.mark.checked = isReviewed(row.file, state.finding);
  row.outcome.hidden = !decision;
  if (decision) Object.assign(row.outcome, { className: `tag outcome ${VERDICTS.get(decision.verdict).tone}`, textContent: describeDecision(decision) });
  return row;
}

/** @param {HTMLElement} row @param {boolean} isOpen */
async function setOpen(row, isOpen) {
  row.opener.ariaExpanded = String(isOpen);
  if (row.body) row.body.hidden = !isOpen;
  if (row.body || !isOpen) return;
  row.body = row.appendChild(element("div", { className: "body", ariaBusy: "true" }));
  try {
    const [diff, around] = await Promise.all([unpack("diffs", row.file.diff), unpack("excerpts", excerpts.get(row.file.path))]);
    row.body.append(row.file.test ? await testSection(row.file) : "", fileBody(row.file, diff, around));
  } catch (error) {
    row.body.append(fileBody(row.file, "", ""), element("p", { className: "finding error" }, `This browser cannot unpack the diff: ${error}`));
  }
  row.body.ariaBusy = "false";
}

/** @param {FileReport} file @param {string} diff @param {string} around */
function fileBody(file, diff, around) {
  const body = element("div", {}, file.error && element("div", { className: "finding error" }, file.error));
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

/** A part that is folded is drawn when it is first opened. @param {DifferencePart} part */
async function differencePart({ title, is_folded, lines, place }) {
  const hunks = await unpack("evidence", place);
  const part = element("details", { open: !is_folded }, element("summary", {}, title, element("small", {}, ` ${count(lines, "changed line")}`)), !is_folded && outputs(hunks));
  part.ontoggle = () => part.children.length > 1 || part.append(outputs(hunks));
  return part;
}

/** @param {FileReport} file */
async function testSection({ path, test, evidence, groups }) {
  const say = (/** @type {string} */ text) => element("p", {}, prose(text));
  const reason = test.reason ? `: ${test.reason}` : "";
  const repairs = (test.repairs ?? []).map((repair) => REPAIRS.get(repair) ?? repair).join(" and ");
  const verdicts = { passed: `The test passes${repairs && ` since ${repairs}`}.`, "already-failing": `The test was already failing${reason}.`, "not-run": `The test was not run${reason}.` };
  const section = element("section", {}, verdicts[test.verdict] && say(verdicts[test.verdict]));
  const [behaviour, ...functions] = evidence?.behaviour ?? [];
  const tone = BEHAVIOURS.get(test.behaviour)?.[1] ?? "note";
  if (behaviour) section.append(element("div", { className: `finding ${tone}` }, element("b", {}, behaviour), functions.length > 0 && element("pre", {}, functions.join("\n"))));
  const causes = (test.causes ?? []).map((cause) => {
    const group = groups.find((group) => group.causes.includes(cause));
    const name = group ? link(cause, () => go({ group: group.name }, focusList)) : element("b", {}, cause);
    return element("li", {}, name, test.accepted?.includes(cause) ? " (accepted) " : " ", prose(test.examples?.[cause]?.meaning ?? ""));
  });
  const growth = test.growth ? `: the code ${test.growth > 0 ? "gains" : "loses"} ${count(Math.abs(test.growth), "instruction")}` : "";
  if (test.unexplained && evidence.parts.length) causes.push(element("li", {}, `No cause explains ${causes.length ? "the rest" : "it"}${growth}.`));
  if (causes.length) section.append(element("ul", {}, ...causes));
  section.append(...(await Promise.all((evidence?.parts ?? []).map(differencePart))));
  if (test.verdict !== "newly-failing") return section;
  if (test.proposal === undefined) {
    section.append(element("h3", {}, "No proposed edit"), say(`The test has to be mended by hand${reason}.`));
    return section;
  }
  const heading = `Proposed edit to its ${test.generated ? "generated " : ""}checks, not yet made`;
  const command = acceptCommand(path.startsWith("-") ? `./${path}` : path);
  section.append(element("h3", {}, heading), command, diffTable(parseHunks(await unpack("evidence", evidence.proposal)), new Map()));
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
