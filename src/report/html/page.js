// Builds the page from the embedded report.

/**
 * @typedef {{code: string, severity: string, line: number, new_line: number, message: string, help: string, text: string, known?: boolean}} Finding
 * @typedef {{verdict: string, difference?: string, group?: string}} Test
 * @typedef {{path: string, status: string, needs_review: boolean, error?: string, known?: boolean, findings: Finding[], test?: Test, words?: string}} FileReport
 */

/** How many files are listed at first, and with each "more". */
const PAGE = 100;

const byId = (/** @type {string} */ id) => document.getElementById(id);
const { report, diffs, omission } = JSON.parse(byId("data").textContent);
const changeVerb = report.command === "apply" ? "changed" : "would change";
const number = (/** @type {number} */ value) => value.toLocaleString("en");

/** @type {Record<string, {title: string, holds: (file: FileReport) => boolean}>} */
const VIEWS = {
  review: { title: "Review queue", holds: (file) => file.needs_review },
  changed: { title: `Files that ${changeVerb}`, holds: (file) => file.status === "changed" },
  error: { title: "Errors", holds: (file) => file.status === "error" },
  all: { title: "All reported files", holds: () => true },
};
if (report.files.some((file) => file.known || file.findings.some((finding) => finding.known))) {
  const isOpen = (/** @type {Finding} */ finding) => finding.severity === "review" && !finding.known;
  const holds = (/** @type {FileReport} */ file) => (file.status !== "unchanged" && !file.known) || file.findings.some(isOpen);
  VIEWS.new = { title: "Not in the baseline", holds };
}
for (const verdict of ["newly-failing", "already-failing", "not-run", "passed"].filter(() => report.summary.tests)) {
  VIEWS[verdict] = { title: `Tests: ${verdict.replace("-", " ")}`, holds: (file) => file.test?.verdict === verdict };
}

const filter = { view: report.summary.needs_review ? "review" : "all", cause: "", group: "", folder: "", search: "" };
/** @type {FileReport[]} */
let matching = [];

/** Strings among `children` become text, never markup. @param {string} tag @param {object} properties @param {...(Node|string)} children */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) node.append(child);
  return node;
}

/** A message, with what stands in backticks as code. @param {string} text */
function prose(text) {
  return element("span", {}, ...text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part)));
}

/** @param {Partial<typeof filter>} change */
function setFilter(change) {
  Object.assign(filter, change);
  const inFolder = report.files.filter((file) => file.path.startsWith(filter.folder));
  const words = filter.search.toLowerCase().split(/\s+/).filter(Boolean);
  matching = inFolder.filter(
    (file) =>
      VIEWS[filter.view].holds(file) &&
      (!filter.cause || file.findings.some((finding) => finding.code === filter.cause)) &&
      (!filter.group || file.test?.group === filter.group) &&
      words.every((word) => searchText(file).includes(word)),
  );
  if (!("search" in change)) {
    drawFolders(inFolder);
    drawCauses(inFolder);
    drawGroups(inFolder);
  }
  byId("view").value = filter.view;
  byId("cause").value = filter.cause;
  Object.assign(byId("folder"), { hidden: !filter.folder, textContent: `${filter.folder} ×` });
  byId("shown").textContent = `${VIEWS[filter.view].title}: ${number(matching.length)}`;
  byId("files").replaceChildren();
  showMore();
  if (!matching.length) byId("files").append(element("p", { className: "faint" }, "No file matches."));
  else if (matching.length <= 5) for (const row of byId("files").children) row.firstChild.click();
}

/** @param {FileReport} file */
function searchText(file) {
  const parts = () => file.findings.flatMap((finding) => [finding.code, finding.message, finding.text]);
  return (file.words ??= [file.path, file.error, ...parts()].join("\n").toLowerCase());
}

function showMore() {
  const listed = byId("files").childElementCount;
  byId("files").append(...matching.slice(listed, listed + PAGE).map(fileRow));
  const left = matching.length - listed - PAGE;
  Object.assign(byId("more"), { hidden: left <= 0, textContent: `Show more (${number(left)} left)` });
}

/** @param {string} id @param {{label: string, title: string, parts: Record<string, number>, pressed?: boolean, onclick: () => void}[]} bars @param {string} empty */
function drawChart(id, bars, empty) {
  const total = (bar) => Object.values(bar.parts).reduce((sum, value) => sum + value, 0);
  bars.sort((a, b) => total(b) - total(a));
  const rows = bars.slice(0, PAGE).map((bar) => {
    const track = element("span", { className: "track" });
    for (const [className, value] of Object.entries(bar.parts)) {
      if (value) track.append(element("span", { className, style: `width: ${(100 * value) / total(bars[0])}%` }));
    }
    const properties = { className: "bar", title: bar.title, onclick: bar.onclick, ariaPressed: String(Boolean(bar.pressed)) };
    return element("button", properties, element("code", {}, bar.label), track, element("span", { className: "number" }, number(total(bar))));
  });
  const note = bars.length > PAGE ? `and ${number(bars.length - PAGE)} smaller ones` : bars.length ? "" : empty;
  byId(id).replaceChildren(...rows, note && element("p", { className: "faint" }, note));
}

/** Groups files by folder, going deeper while one folder holds most of them. @param {FileReport[]} files */
function groupByFolder(files) {
  const groups = new Map([[filter.folder, files]]);
  const isSplit = new Set();
  for (;;) {
    const [folder, inside] = [...groups].find(([name, list]) => !isSplit.has(name) && list.length > 0.6 * files.length) ?? [];
    if (!inside) return groups;
    isSplit.add(folder);
    groups.delete(folder);
    for (const file of inside) {
      const below = file.path.slice(0, file.path.indexOf("/", folder.length) + 1) || folder;
      if (!groups.has(below)) groups.set(below, []);
      groups.get(below).push(file);
    }
  }
}

/** @param {FileReport[]} files */
function drawFolders(files) {
  const bars = [...groupByFolder(files)].map(([folder, inside]) => {
    const parts = { error: 0, review: 0, changed: 0 };
    for (const file of inside) {
      if (file.error) parts.error++;
      else if (file.needs_review) parts.review++;
      else if (file.status === "changed") parts.changed++;
    }
    const title = `${folder} ${number(parts.review)} to review, ${number(parts.changed)} more ${changeVerb}`;
    return { label: folder || "./", title, parts, onclick: () => setFilter({ folder }) };
  });
  drawChart("folders", bars.filter((bar) => Object.values(bar.parts).some(Boolean)), "No file changes.");
}

/** @param {FileReport[]} files */
function drawCauses(files) {
  const counts = new Map();
  for (const file of files) {
    const codes = new Set(file.findings.filter((finding) => finding.severity === "review").map((finding) => finding.code));
    for (const code of codes) counts.set(code, (counts.get(code) ?? 0) + 1);
  }
  const bars = [...counts].map(([code, review]) => {
    const pressed = filter.cause === code;
    const onclick = () => setFilter({ cause: pressed ? "" : code, view: "review" });
    return { label: code, title: report.causes[code] ?? "", parts: { review }, pressed, onclick };
  });
  drawChart("causes", bars, "Nothing needs review.");
}

/** The tests whose differences look alike. @param {FileReport[]} files */
function drawGroups(files) {
  const counts = new Map();
  for (const group of files.map((file) => file.test?.group).filter(Boolean)) counts.set(group, (counts.get(group) ?? 0) + 1);
  const bars = [...counts].map(([group, review]) => {
    const pressed = filter.group === group;
    const onclick = () => setFilter({ group: pressed ? "" : group, cause: "", view: "review" });
    return { label: group.replaceAll("`", ""), title: `The new output ${group}`, parts: { review }, pressed, onclick };
  });
  byId("groups").parentNode.hidden = !bars.length && !filter.group;
  drawChart("groups", bars, "No test here.");
}

/** @param {FileReport} file */
function fileRow(file) {
  const tag = (className, text) => element("span", { className: `tag ${className}` }, text);
  const tones = new Map();
  for (const finding of file.findings) {
    if (tones.get(finding.code) !== "review") tones.set(finding.code, finding.severity);
  }
  const summary = element("summary", {}, element("code", {}, file.path));
  if (file.status !== "unchanged") summary.append(tag(file.status, file.error ? "error" : changeVerb));
  for (const [code, tone] of tones) summary.append(tag(tone, code));
  const row = element("details", {}, summary);
  summary.addEventListener("click", () => row.append(fileBody(file)), { once: true });
  return row;
}

/** The file's findings and its diff, in which each finding stands again at its line. @param {FileReport} file */
function fileBody(file) {
  const body = new DocumentFragment();
  if (file.error) body.append(element("div", { className: "finding error" }, file.error));
  if (file.test?.difference) body.append(differenceBox(file.test));
  const diff = Object.hasOwn(diffs, file.path) ? diffs[file.path] : null;
  const rows = diff ? parseHunks(diff.hunks) : [];
  const inDiff = new Set(rows.map((row) => row.old));
  const atLine = new Map();
  for (const finding of file.findings) {
    if (!inDiff.has(finding.line)) {
      body.append(findingBox(finding, finding.text && element("pre", {}, finding.text)));
      continue;
    }
    const box = findingBox(finding, "");
    atLine.set(finding.line, [...(atLine.get(finding.line) ?? []), box]);
    if (rows.length > 40) {
      const link = element("button", { onclick: () => box.scrollIntoView({ block: "center" }) }, "Show in the diff");
      body.append(element("div", { className: `finding ${finding.severity}` }, ...findingTitle(finding), " ", link));
    }
  }
  const table = element("div", { className: "diff" });
  for (const row of rows) table.append(diffRow(row), ...(atLine.get(row.old) ?? []));
  body.append(table);
  const lacks = diff?.cut ? "The rest of this long diff is left out." : !diff && file.status === "changed" && "This page does not hold the file's diff.";
  if (lacks) body.append(element("p", { className: "faint" }, `${lacks} --patch-dir saves it whole.`));
  return body;
}

/** @param {Test} test */
function differenceBox(test) {
  const title = element("div", { className: "finding review" }, prose(`The new output ${test.group}. Pointer types and no-ops are left out:`));
  return element("div", { className: "diff output" }, title, ...parseHunks(test.difference).map(diffRow));
}

/** @param {Finding} finding */
function findingTitle(finding) {
  const moved = report.command === "apply" && finding.new_line !== finding.line ? ` (now ${finding.new_line})` : "";
  const place = element("span", { className: "faint" }, ` line ${finding.line}${moved}${finding.known ? ", in the baseline" : ""}: `);
  return [element("b", {}, finding.code), place, prose(finding.message)];
}

/** @param {Finding} finding @param {Node|string} source */
function findingBox(finding, source) {
  const help = element("div", { className: "faint" }, prose(finding.help));
  return element("div", { className: `finding ${finding.severity}` }, ...findingTitle(finding), source, help);
}

/** @param {Row} row */
function diffRow(row) {
  if (row.sign === "@") return element("div", { className: "hunk" }, row.text);
  const words = row.pieces?.map((piece) => (piece.changed ? element("mark", {}, piece.text) : piece.text)) ?? [row.text];
  const cells = [row.old ?? "", row.new ?? "", row.sign].map((text) => element("span", {}, String(text)));
  const className = `row ${{ "-": "removed", "+": "added" }[row.sign] ?? ""}`;
  return element("div", { className }, ...cells, element("span", {}, ...words));
}

function start() {
  const { scanned, changed, needs_review: review, errors } = report.summary;
  byId("migration").textContent = report.migration;
  byId("subtitle").textContent = report.command === "apply" ? "The files were rewritten in place." : "A dry run: no file was written.";
  const totals = [
    ["all", scanned, "files scanned"],
    ["changed", changed, changeVerb],
    ["review", review, review === 1 ? "needs review" : "need review"],
    ["error", errors, errors === 1 ? "error" : "errors"],
  ];
  const tests = report.summary.tests;
  if (tests) totals.push(["passed", tests.passed, `tests passed, ${number(tests.repaired)} after repair`], ["newly-failing", tests.newly_failing, "newly failing"]);
  for (const [view, value, label] of totals) {
    const properties = { className: `total ${value ? view : ""}`, onclick: () => setFilter({ view, cause: "", group: "" }) };
    byId("totals").append(element("button", properties, element("b", {}, number(value)), label));
  }
  const notices = [
    report.interrupted && "The run was interrupted, so some files were not looked at.",
    report.shards && `This covers only shard ${report.shards.join(", ")}.`,
    omission,
  ];
  for (const notice of notices.filter(Boolean)) byId("notices").append(element("p", { className: "notice" }, prose(notice)));
  byId("legend").append(element("span", { className: "review" }, "needs review"), element("span", { className: "changed" }, changeVerb));
  for (const [value, { title }] of Object.entries(VIEWS)) byId("view").append(new Option(title, value));
  byId("cause").append(new Option("Any cause", ""), ...Object.keys(report.causes).map((code) => new Option(code, code)));

  byId("view").onchange = (event) => setFilter({ view: event.target.value });
  byId("cause").onchange = (event) => setFilter({ cause: event.target.value });
  byId("search").oninput = (event) => setFilter({ search: event.target.value });
  byId("folder").onclick = () => setFilter({ folder: "" });
  byId("more").onclick = showMore;
  setFilter({});
}

start();
