// The small parts that the page is built from.

const number = (/** @type {number} */ value) => value.toLocaleString("en");
const count = (/** @type {number} */ value, /** @type {string} */ noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Strings among `children` become text, never markup. @param {string} tag @param {object} properties @param {...(Node|string|false|undefined)} children */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

/** A message, with what stands in backticks as code. @param {string} text */
function prose(text) {
  return element("span", {}, ...text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part)));
}

/** A path that is never cut, and breaks after a slash. @param {string} path */
function pathLabel(path) {
  return element("code", { className: "path" }, ...path.split(/(?<=\/)/).flatMap((part) => [part, element("wbr", {})]));
}

/** @param {string} text @param {() => void} onclick */
function link(text, onclick) {
  return element("button", { className: "link", onclick }, text);
}

/** An `irmigrate accept` with these arguments, for a shell, and a button that copies it. @param {...string} words */
function acceptCommand(...words) {
  const quote = (/** @type {string} */ word) => (/^[\w./+:,@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const command = element("code", {}, `irmigrate accept ${words.map(quote).join(" ")} ${data.tools}`.trim());
  const button = element("button", { className: "plain", ariaLive: "polite", onblur: () => (button.textContent = "Copy") }, "Copy");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(command.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(command);
      button.textContent = "Selected";
    }
  };
  return element("div", { className: "command" }, command, button);
}

/** Moves the keyboard's focus to a node, which need not be a control. @param {HTMLElement} node @param {ScrollLogicalPosition} [block] */
function focusOn(node, block = "nearest") {
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus({ preventScroll: true });
  node.scrollIntoView({ block });
}

/** @param {Row} row */
function wordsOfRow(row) {
  const marked = (/** @type {string} */ text) => {
    const words = text.trim() || text;
    const start = text.indexOf(words);
    return [text.slice(0, start), element("mark", {}, words), text.slice(start + words.length)];
  };
  return element("span", { className: "text" }, ...(row.pieces?.flatMap(({ text, changed }) => (changed ? marked(text) : [text])) ?? [row.text]));
}

const toneOfRow = (/** @type {Row} */ row) => ({ "-": "removed", "+": "added" })[row.sign] ?? "same";

/** @param {Row} row */
function diffRow(row) {
  if (row.sign === "@") return element("div", { className: "hunk" }, row.text);
  const cells = [row.old ?? "", row.new ?? "", row.sign].map((text) => element("span", {}, String(text)));
  return element("div", { className: `row ${toneOfRow(row)}` }, ...cells, wordsOfRow(row));
}

/** How many rows of a difference are drawn at first. Each "more" draws three times as many as there are. */
const OUTPUT_ROWS = 200;

/** The old output beside the new, under headings that name them. @param {string} hunks */
function outputs(hunks) {
  const blocks = [...new Set(parseHunks(hunks).map((row) => row.block))];
  const cell = (/** @type {Row} */ row) => element("div", { className: row ? toneOfRow(row) : "gap" }, row && wordsOfRow(row));
  const headings = [element("h4", { className: "removed" }, "Old output"), element("h4", { className: "added" }, "New output")];
  const table = element("div", { className: "outputs" }, ...headings);
  const linesOf = (/** @type {Block} */ { removed, added }) => removed.length + added.length || 1;
  const drawMore = (/** @type {number} */ most) => {
    for (let drawn = 0; blocks.length && drawn < most; drawn += linesOf(blocks.shift())) {
      const { same, removed, added } = blocks[0];
      pairLines(removed, added);
      if (same) table.append(...(same.sign === "@" ? [diffRow(same)] : [cell(same), cell(same)]));
      for (let left = 0, right = 0; left < removed.length || right < added.length; ) {
        // A line without a partner stands alone, so that partners stay side by side.
        const old = removed[left] && (!removed[left].partner || removed[left].partner === added[right]) ? removed[left++] : undefined;
        table.append(cell(old), cell(!old || old.partner ? added[right++] : undefined));
      }
    }
    if (!blocks.length) return;
    const more = element("button", { className: "link unfold" }, `Show more (${count(blocks.reduce((sum, block) => sum + linesOf(block), 0), "line")} left)`);
    more.onclick = () => {
      const last = more.previousSibling;
      more.remove();
      drawMore(3 * most);
      focusOn(last);
    };
    table.append(more);
  };
  drawMore(OUTPUT_ROWS);
  return table;
}

/** One line before and after. @param {Example} example */
function exampleLines(example) {
  const rows = parseHunks(`-${example.old}\n+${example.new}`);
  markWords(rows);
  const line = (/** @type {Row} */ row, /** @type {string} */ name) => element("div", { className: toneOfRow(row) }, element("span", { className: "faint" }, name), wordsOfRow(row));
  return element("div", { className: "example" }, line(rows[0], "old"), line(rows[1], "new"));
}
