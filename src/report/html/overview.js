// The figures above the list. Choosing one changes one filter, and lists just the files that it counts.

/** How many entries a chart shows until it is asked for all. */
const FIRST_ENTRIES = 6;
/** Fewer folders than this say little about where the work lies. */
const FEWEST_FOLDERS = 3;
/** The charts that show all their entries. */
const expanded = new Set();

/** @param {FileReport[]} list @param {(file: FileReport) => Iterable<string>} keysOf @returns {Map<string, FileReport[]>} */
function groupBy(list, keysOf) {
  const groups = new Map();
  for (const file of list) {
    for (const key of new Set(keysOf(file))) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(file);
    }
  }
  return groups;
}

/** @param {State} state */
function drawOverview(state) {
  drawTotals(state);
  drawGroups(state);
  drawFolders(state);
  drawFindings(state);
}

/** @param {State} state */
function drawTotals(state) {
  const inAnyView = select({ ...state, view: "all" });
  const totals = [...VIEWS].map(([view, { label, tone, holds }]) => {
    const [shown, all] = [inAnyView, files].map((list) => list.filter(holds).length);
    const onclick = () => go({ view }, () => byId(`view-${view}`).focus());
    const properties = { id: `view-${view}`, className: `total ${shown ? tone : ""}`, ariaPressed: String(view === state.view), onclick };
    const figure = element("span", {}, element("b", { className: "number" }, number(shown)), shown < all && element("small", {}, ` of ${number(all)}`));
    return element("button", properties, figure, label);
  });
  byId("totals").replaceChildren(...totals);
}

/**
 * The entry that is chosen stays in sight.
 * @template T @param {string} id @param {[string, T][]} entries @param {string} chosen @param {(key: string, value: T) => HTMLElement} draw
 */
function drawChart(id, entries, chosen, draw) {
  const shown = entries.filter(([key], index) => expanded.has(id) || index < FIRST_ENTRIES || key === chosen);
  const showAll = () => {
    expanded.add(id);
    drawChart(id, entries, chosen, draw);
    focusOn(byId(id).querySelectorAll(".bar")[FIRST_ENTRIES]);
  };
  const more = shown.length < entries.length && link(`Show all ${number(entries.length)}`, showAll);
  byId(id).replaceChildren(...shown.map(([key, value]) => draw(key, value)), entries.length ? more || "" : element("p", { className: "faint" }, "None under these filters."));
}

/** @param {{label: Node, list: FileReport[], most: number, isChosen?: boolean, change: Partial<State>, meaning?: Node}} bar */
function bar({ label, list, most, isChosen, change, meaning }) {
  const tones = groupBy(list, (file) => [file.error ? "error" : file.needs_review ? "review" : file.status === "changed" ? "changed" : "note"]);
  const part = (/** @type {string} */ className) => tones.has(className) && element("span", { className, style: `width: ${(100 * tones.get(className).length) / most}%` });
  const track = element("span", { className: "track" }, ...["error", "review", "changed", "note"].map(part));
  const properties = { className: "bar", ariaPressed: String(Boolean(isChosen)), onclick: () => go(change, focusList) };
  const figure = element("span", { className: "number" }, number(list.length));
  return element("button", properties, label, track, figure, meaning && element("span", { className: "meaning" }, meaning));
}

/** @param {[string, FileReport[]][]} entries */
const longest = (entries) => entries.reduce((most, [, list]) => Math.max(most, list.length), 0);

/** The groups keep their order and their words under every filter, since their commands know no filter. @param {State} state */
function drawGroups(state) {
  const inSight = groupBy(select({ ...state, group: "" }), (file) => file.groups);
  const most = longest([...inSight]);
  const shown = groups.filter((group) => inSight.has(group) || group.name === state.group);
  const draw = (/** @type {string} */ name, /** @type {Group} */ group) => {
    const [list, isChosen] = [inSight.get(group) ?? [], name === state.group];
    const decided = group.files.filter(decisionOf).length;
    const hidden = list.length < group.files.length && ` The filters hide ${number(group.files.length - list.length)} of its ${count(group.files.length, "test")}.`;
    const progress = decided > 0 && element("b", {}, ` ${decided === group.files.length ? "All" : number(decided)} decided.`);
    const meaning = element("span", {}, prose(`${group.meaning} ${group.effect}`), hidden, progress);
    const label = group.kind === "cause" ? element("code", {}, name) : element("span", { className: "name" }, prose(name));
    const button = bar({ label, list, most, isChosen, change: { group: isChosen ? "" : name }, meaning });
    const buttons = group.flags.length > 0 && decisionButtons(group, () => showDecisions(group));
    return element("div", { className: `group ${group.kind}` }, button, element("div", { className: "examples" }, ...group.examples.map(exampleLines)), buttons);
  };
  byId("groups").replaceChildren(shown.length ? "" : element("p", { className: "faint" }, "None under these filters."));
  for (const [kind, own] of groupBy(shown, (group) => [group.kind])) {
    const [{ heading, name }] = own;
    byId("groups").append(heading === name ? "" : element("h3", {}, heading), element("div", { id: `kind-${kind}` }));
    drawChart(`kind-${kind}`, own.map((group) => [group.name, group]), state.group, draw);
  }
}

/** Groups files by folder, going deeper while one folder holds most of them or there are few. @param {FileReport[]} list @param {string} top */
function groupByFolder(list, top) {
  const groups = new Map(list.length ? [[top, list]] : []);
  for (;;) {
    const share = groups.size < FEWEST_FOLDERS ? 0.25 : 0.6;
    const large = [...groups].filter(([name, own]) => !name.endsWith(".") && own.length > share * list.length);
    const [folder, inside] = large.sort(([, left], [, right]) => right.length - left.length)[0] ?? [];
    if (!inside) return groups;
    groups.delete(folder);
    const below = groupBy(inside, ({ path }) => [path.slice(0, path.indexOf("/", folder.length) + 1) || `${folder}.`]);
    below.forEach((own, name) => groups.set(name, own));
  }
}

/** @param {State} state */
function drawFolders(state) {
  const toReview = (/** @type {FileReport[]} */ list) => list.filter((file) => file.needs_review).length;
  const parents = new Set(files.flatMap(({ path }) => [...path.matchAll(/[^/]*\//g)].map((match) => path.slice(0, match.index))));
  // A folder without subfolders goes by its plain name.
  const plain = (/** @type {string} */ name) => (name.endsWith("/.") && !parents.has(name.slice(0, -1)) ? name.slice(0, -1) : name);
  const entries = [...groupByFolder(select(state), state.folder)].map(([name, list]) => [plain(name), list]);
  entries.sort(([, left], [, right]) => toReview(right) - toReview(left) || right.length - left.length);
  drawChart("folders", entries, state.folder, (folder, list) => {
    const meaning = toReview(list) > 0 && toReview(list) < list.length && `${number(toReview(list))} of them to review`;
    return bar({ label: pathLabel(folderLabel(folder)), list, most: longest(entries), isChosen: folder === state.folder, change: { folder }, meaning });
  });
}

/** Those that call for review come first. @param {State} state */
function drawFindings(state) {
  const entries = [...groupBy(select({ ...state, finding: "" }), (file) => file.findings.map(({ code }) => code))];
  const forReview = new Set(files.flatMap((file) => file.findings.filter(({ severity }) => severity === "review").map(({ code }) => code)));
  entries.sort(([a, left], [b, right]) => forReview.has(b) - forReview.has(a) || right.length - left.length);
  drawChart("findings", entries, state.finding, (code, list) => {
    const [isChosen, meaning] = [code === state.finding, prose(`${forReview.has(code) ? "" : "A note. "}${meaningOfCode.get(code) ?? ""}`)];
    return bar({ label: element("code", {}, code), list, most: longest(entries), isChosen, change: { finding: isChosen ? "" : code }, meaning });
  });
}
