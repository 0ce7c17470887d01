// The list, the address that records what it shows, and the keys.

/** How many files are listed at first, and with each "more". */
const PAGE = 100;
/** A list that is no longer than this opens its files. */
const FEW = 3;
/** How long typing has to pause before the diffs are searched, in milliseconds. */
const PAUSE = 250;

/** @type {State} */
let state = OPENING;
/** @type {FileReport[]} */
let listed = [];
/** The index in `listed` of the first row that is drawn. */
let firstDrawn = 0;
/** Whether the newest entry of the history is the search that is being typed. */
let isTyping = false;

const listRows = () => [...byId("files").children];
const focusList = () => focusOn(byId("shown"), "start");

/** Changes filters in a way that Back undoes. @param {Partial<State>} change @param {() => void} [moveFocus] */
function go(change, moveFocus) {
  const next = revealing({ ...state, file: "", ...change }, change.search && fileNamed(change.search));
  const continuesTyping = isTyping && !moveFocus;
  if (!wordsOf(next.search).length) next.diffs = "";
  history[continuesTyping || addressOf(next) === addressOf(state) ? "replaceState" : "pushState"](null, "", addressOf(next));
  [state, isTyping] = [next, !moveFocus];
  draw();
  moveFocus?.();
}

/** Records the file that is being read, without a step for Back. @param {string} file */
function setPlace(file) {
  state.file = file;
  history.replaceState(null, "", addressOf(state));
}

function draw() {
  // Where nothing else has the words, they can only be in a diff.
  const needsDiffs = wordsOf(state.search).length && hasPacks && !select({ ...NO_FILTER, search: state.search }).length;
  if (needsDiffs) state.diffs = "1";
  const isSearching = Boolean(state.diffs) && inDiffs.search !== state.search;
  listed = select(state);
  drawFilters();
  drawOverview(state);
  byId("files").replaceChildren();
  byId("queue").ariaBusy = String(isSearching);
  const place = listed.findIndex((file) => file.path === state.file);
  firstDrawn = place < PAGE ? 0 : place - PAGE / 2;
  showEarlier(0);
  showMore(PAGE);
  for (const row of listRows()) {
    if (row.file.path === state.file || (listed.length <= FEW && !row.mark.checked)) setOpen(row, true);
  }
  drawProgress();
  drawHints(isSearching);
  if (isSearching) finishSearch(state.search);
}

/** @param {string} search */
async function finishSearch(search) {
  const isWanted = () => state.search === search && inDiffs.search !== search;
  await new Promise((resolve) => setTimeout(resolve, PAUSE));
  await searchDiffs(search, isWanted);
  if (state.search !== search || byId("queue").ariaBusy === "false") return;
  draw();
  if (state.file) showPlace();
}

/** Every filter in force, as a button that removes it. */
function drawFilters() {
  const labels = {
    view: VIEWS.get(state.view).label,
    group: state.group,
    decision: `Tests: ${VERDICTS.get(state.decision)?.label ?? "undecided"}`,
    finding: `Finding: ${state.finding}`,
    folder: `In ${folderLabel(state.folder)}`,
    search: `Search${state.diffs ? ", diffs too" : ""}: ${state.search}`,
    hide: "Not yet reviewed",
  };
  const inForce = Object.keys(labels).filter((key) => state[key] !== NO_FILTER[key]);
  for (const place of document.querySelectorAll(".chips")) {
    const chips = inForce.map((key, index) => {
      const moveFocus = () => (place.children[index] ?? place.lastChild ?? byId("shown")).focus({ preventScroll: true });
      const properties = { className: "chip", ariaLabel: `Remove the filter ${labels[key]}`, onclick: () => go({ [key]: NO_FILTER[key] }, moveFocus) };
      return element("button", properties, `${labels[key]} ×`);
    });
    place.replaceChildren(...chips);
  }
  if (byId("search").value !== state.search) byId("search").value = state.search;
  byId("hide").checked = Boolean(state.hide);
  byId("shown").textContent = `${VIEWS.get(state.view).label}: ${number(listed.length)}`;
}

function drawProgress() {
  const all = select({ ...state, hide: "" });
  const done = all.filter((file) => isReviewed(file, state.finding)).length;
  byId("progress").textContent = `${number(done)} of ${number(all.length)} reviewed`;
  byId("unkept").hidden = store.isKept;
  drawDecisions();
}

/** Says where the matches are that the filters hide, and how to decide on a chosen group. @param {boolean} isSearching */
function drawHints(isSearching) {
  const hints = [];
  const say = (/** @type {(Node|string)[]} */ ...parts) => hints.push(element("p", {}, ...parts));
  const hasSearch = wordsOf(state.search).length > 0;
  const onlySearch = { ...NO_FILTER, search: state.search, diffs: state.diffs };
  const anyView = { ...state, view: "all", file: "" };
  const wider = hasSearch || !select(anyView).length ? onlySearch : anyView;
  const elsewhere = select(wider).length - listed.length;
  if (isSearching) say("Searching the diffs…");
  else if (elsewhere && (hasSearch || !listed.length)) {
    const text = hasSearch ? `These filters hide ${count(elsewhere, "matching file")}. ` : "No file is left under these filters. ";
    say(text, link(`Show all ${number(elsewhere + listed.length)}`, () => go(wider, focusList)));
  } else if (!listed.length) say(files.length ? "No file matches. The page has only the files with a change, a finding or a test result." : "There is nothing to report.");
  if (hasSearch && !state.diffs && hasPacks) say(link("Search the diffs and outputs too", () => go({ diffs: "1" }, focusList)));
  const group = groupNamed(state.group);
  // A test that behaves differently is accepted only by a person who has opened it.
  const undecided = listed.filter((file) => file.groups.length && !decisionOf(file));
  if (group?.flags.length) {
    say(decisionButtons(group, () => showDecisions(group)), ` ${group.effect}`);
    hints.push(acceptCommand(...group.flags));
  } else if (undecided.length > 1 && (group || state.folder || hasSearch)) {
    const buttons = [...VERDICTS].map(([verdict, { verb, tone }]) => {
      const tests = undecided.filter((file) => verdict !== "accept" || (canAccept(file) && file.test.behaviour !== "differs"));
      const onclick = async () => (await takeDecision(tests, verdict)) && (showDecisions(), focusList());
      return tests.length > 0 && element("button", { className: `verdict ${tone}`, onclick }, `${verb} ${number(tests.length)}`);
    });
    say("The undecided tests of this list: ", element("span", { className: "verdicts" }, ...buttons));
  }
  byId("hints").replaceChildren(...hints);
}

/** Draws more rows after the last, and returns the first of them. @param {number} more */
function showMore(more) {
  const drawn = byId("files").childElementCount;
  const next = firstDrawn + drawn;
  byId("files").append(...listed.slice(next, next + more).map(fileRow));
  const left = listed.length - next - more;
  Object.assign(byId("more"), { hidden: left <= 0, textContent: `Show more (${number(left)} left)` });
  return byId("files").children[drawn];
}

/** Draws more rows before the first, and returns the last of them. @param {number} more */
function showEarlier(more) {
  const rows = listed.slice(Math.max(0, firstDrawn - more), firstDrawn).map(fileRow);
  firstDrawn -= rows.length;
  byId("files").prepend(...rows);
  Object.assign(byId("earlier"), { hidden: firstDrawn === 0, textContent: `Show earlier files (${number(firstDrawn)})` });
  return rows.at(-1);
}

/** @param {HTMLElement} row */
function toggleFile(row) {
  const opens = row.opener.ariaExpanded === "false";
  setOpen(row, opens);
  setPlace(opens ? row.file.path : "");
  if (!opens) row.opener.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLElement} row @param {boolean} isMarked */
function markFile(row, isMarked) {
  setReviewed(row.file, state.finding, isMarked);
  showDecisions(row.file);
}

/** Brings the page up to date after a mark or a decision. A file that leaves the list hands its place on. @param {FileReport|Group} [subject] */
function showDecisions(subject) {
  const [index, focused, now] = [listed.indexOf(subject), document.activeElement, select(state)];
  if (now.length === listed.length) {
    listRows().forEach(showStatus);
    drawGroups(state);
    drawProgress();
    drawHints(byId("queue").ariaBusy === "true");
  } else {
    if (index >= 0) setPlace((listed[index + 1] ?? listed[index - 1])?.path ?? "");
    draw();
    if (index >= 0) return showPlace();
  }
  const isTheSame = (/** @type {HTMLElement} */ button) => button.subject === focused.subject && button.verdict === focused.verdict;
  if (!focused.isConnected) [...document.querySelectorAll(".verdict")].find(isTheSame)?.focus({ preventScroll: true });
}

/** Decides on the current test, and opens the next that is undecided. @param {HTMLElement} [row] @param {string} verdict */
async function decideAndGoOn(row, verdict) {
  if (!row?.file.groups.length || (verdict === "accept" && !canAccept(row.file)) || !(await takeDecision([row.file], verdict))) return;
  const next = listed.slice(listed.indexOf(row.file) + 1).find((file) => !decisionOf(file));
  showDecisions(row.file);
  if (next) goTo(next);
}

function undoDecision() {
  const changes = undoSteps.pop();
  if (!changes) return;
  setDecisions(changes);
  showDecisions();
  if (changes.length === 1 && listed.includes(changes[0][0])) goTo(changes[0][0]);
}

/** Opens a listed file in place of the current one. @param {FileReport} file */
function goTo(file) {
  const [current, row] = [currentRow(), listRows().find((row) => row.file === file)];
  if (current) setOpen(current, false);
  setPlace(file.path);
  row ? setOpen(row, true) : draw();
  showPlace();
}

/** Goes to the file that the address names, once its lines are there. */
async function showPlace() {
  const row = listRows().find(({ file }) => file.path === state.file);
  if (!row) return focusList();
  focusOn(row.opener, "start");
  while (row.body?.ariaBusy === "true") await new Promise(requestAnimationFrame);
  if (document.activeElement === row.opener) row.scrollIntoView();
}

/** The row that has the focus, or else the one that the address names. */
function currentRow() {
  return document.activeElement.closest(".file") ?? listRows().find(({ file }) => file.path === state.file);
}

/** @param {1|-1} direction */
function goToNeighbour(direction) {
  const current = currentRow();
  const file = listed[current ? listed.indexOf(current.file) + direction : firstDrawn];
  if (file) goTo(file);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("asking").open) return;
  const row = currentRow();
  const inSearch = { Enter: focusList, Escape: focusList };
  const elsewhere = { "/": () => byId("search").select(), j: () => goToNeighbour(1), k: () => goToNeighbour(-1), x: () => row && markFile(row, !row.mark.checked), u: undoDecision };
  for (const [verdict, { key }] of VERDICTS) elsewhere[key] = () => event.repeat || decideAndGoOn(row, verdict);
  const action = (event.target === byId("search") ? inSearch : elsewhere)[event.key];
  if (!action) return;
  event.preventDefault();
  if (event.key === "/") byId("search").focus();
  action();
}

function followAddress() {
  [state, isTyping] = [readAddress(), false];
  draw();
  if (state.file) showPlace();
}

function start() {
  const deeds = { apply: "The files were rewritten in place.", test: "A run of the tests." };
  document.title = `irmigrate ${report.migration}`;
  byId("migration").textContent = report.migration;
  byId("subtitle").textContent = `${deeds[report.command] ?? "A dry run: no file was written."} ${count(report.summary.scanned, "file")} scanned.`;
  const notices = [
    report.interrupted && "The run was interrupted, so some files were not looked at. The same command goes on from there.",
    report.proves_nothing && "No test passes, before or after, so this run proves nothing.",
    report.shards && `This covers only shard ${report.shards.join(", ")}.`,
    report.summary.errors && `${count(report.summary.errors, "file")} could not be read or written. See Errors.`,
    data.omission,
  ];
  for (const notice of notices.filter(Boolean)) byId("notices").append(element("p", { className: "notice" }, prose(notice)));
  byId("groups").parentNode.hidden = byId("deciding").hidden = !groups.length;
  byId("findings").parentNode.hidden = !files.some((file) => file.findings.length);

  byId("search").oninput = (event) => go({ search: event.target.value, diffs: "" });
  byId("search").onblur = () => (isTyping = false);
  byId("hide").onchange = (event) => go({ hide: event.target.checked ? "reviewed" : "" }, () => event.target.focus());
  byId("more").onclick = () => focusOn(showMore(PAGE).opener);
  byId("earlier").onclick = () => focusOn(showEarlier(PAGE).opener);
  byId("save").onclick = saveDecisions;
  byId("cancel").onclick = () => byId("asking").close("");
  addEventListener("keydown", onKey);
  addEventListener("popstate", followAddress);
  // Another tab has marked or decided something.
  addEventListener("storage", () => {
    store.load();
    showDecisions();
  });
  // What is scrolled to must not end up under the bar, whose height follows the filters.
  new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${byId("bar").offsetHeight}px`)).observe(byId("bar"));
  if (readAddress().file) history.scrollRestoration = "manual";
  store.load();
  followAddress();
}

start();
