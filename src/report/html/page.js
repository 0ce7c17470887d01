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
/** Whether the newest entry of the history is the search that is being typed. */
let isTyping = false;

const listRows = () => [...byId("files").children];
const focusList = () => focusOn(byId("shown"), "start");

/** Changes filters in a way that Back undoes. @param {Partial<State>} change @param {() => void} [moveFocus] */
function go(change, moveFocus) {
  const [next, continuesTyping] = [{ ...state, file: "", ...change }, isTyping && !moveFocus];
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
  const needsDiffs = wordsOf(state.search).length && data.diffs.some(Boolean) && !select({ ...NO_FILTER, search: state.search }).length;
  if (needsDiffs) state.diffs = "1";
  const isSearching = Boolean(state.diffs) && inDiffs.search !== state.search;
  listed = select(state);
  drawFilters();
  drawOverview(state);
  byId("files").replaceChildren();
  byId("queue").ariaBusy = String(isSearching);
  showMore(Math.max(PAGE, listed.findIndex((file) => file.path === state.file) + PAGE / 2));
  for (const row of listRows()) {
    if (row.file.path === state.file || (listed.length <= FEW && !reviewed.paths.has(row.file.path))) setOpen(row, true);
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
    cause: `Cause: ${state.cause}`,
    finding: `Finding: ${state.finding}`,
    group: `The output ${state.group}`,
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
  const done = all.filter((file) => reviewed.paths.has(file.path)).length;
  byId("progress").textContent = `${number(done)} of ${number(all.length)} reviewed`;
  byId("unkept").hidden = reviewed.isKept;
}

/** Says where the matches are that the filters hide, and how to accept a chosen cause. @param {boolean} isSearching */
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
  if (hasSearch && !state.diffs && data.diffs.some(Boolean)) say(link("Search the diffs too", () => go({ diffs: "1" }, focusList)));
  if (state.cause && listed.length) {
    say("If the new output is right, this accepts the cause in all its tests:");
    hints.push(acceptCommand("--cause", state.cause));
  }
  byId("hints").replaceChildren(...hints);
}

/** @param {number} more */
function showMore(more) {
  const first = byId("files").childElementCount;
  for (const file of listed.slice(first, first + more)) byId("files").append(fileRow(file));
  const left = listed.length - first - more;
  Object.assign(byId("more"), { hidden: left <= 0, textContent: `Show more (${number(left)} left)` });
  return byId("files").children[first];
}

/** @param {HTMLElement} row */
function toggleFile(row) {
  const opens = row.opener.ariaExpanded === "false";
  setOpen(row, opens);
  setPlace(opens ? row.file.path : "");
  if (!opens) row.opener.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLElement} row @param {boolean} isReviewed */
function markFile(row, isReviewed) {
  reviewed.set(row.file.path, (row.mark.checked = isReviewed));
  if (!state.hide) return drawProgress();
  const index = listRows().indexOf(row);
  setPlace((listed[index + 1] ?? listed[index - 1])?.path ?? "");
  draw();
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

/** Closes the current file, and opens its neighbour. @param {1|-1} direction */
function step(direction) {
  const current = currentRow();
  const row = !current ? listRows()[0] : direction < 0 ? current.previousSibling : (current.nextSibling ?? showMore(PAGE));
  if (!row) return;
  if (current) setOpen(current, false);
  setOpen(row, true);
  setPlace(row.file.path);
  showPlace();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const row = currentRow();
  const inSearch = { Enter: focusList, Escape: focusList };
  const elsewhere = { "/": () => byId("search").select(), j: () => step(1), k: () => step(-1), x: () => row && markFile(row, !row.mark.checked) };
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
  byId("causes").parentNode.hidden = !files.some((file) => file.test?.causes?.length);
  byId("groups").parentNode.hidden = !files.some(groupOf);
  byId("findings").parentNode.hidden = !files.some((file) => file.findings.length);

  byId("search").oninput = (event) => go({ search: event.target.value, diffs: "" });
  byId("search").onblur = () => (isTyping = false);
  byId("hide").onchange = (event) => go({ hide: event.target.checked ? "reviewed" : "" }, () => event.target.focus());
  byId("more").onclick = () => focusOn(showMore(PAGE).opener);
  addEventListener("keydown", onKey);
  addEventListener("popstate", followAddress);
  // Another tab has marked a file.
  addEventListener("storage", () => {
    reviewed.load();
    for (const row of listRows()) row.mark.checked = reviewed.paths.has(row.file.path);
    state.hide ? draw() : drawProgress();
  });
  // What is scrolled to must not end up under the bar, whose height follows the filters.
  new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${byId("bar").offsetHeight}px`)).observe(byId("bar"));
  if (readAddress().file) history.scrollRestoration = "manual";
  reviewed.load();
  followAddress();
}

start();
