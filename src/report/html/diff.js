// Reads a patch's hunks, pairs removed with added lines, and finds the words that differ.

/**
 * @typedef {{text: string, changed: boolean}} Piece
 * @typedef {{sign: string, text: string, old?: number, new?: number, pieces?: Piece[], partner?: Row, block?: Block}} Row
 * @typedef {{same?: Row, removed: Row[], added: Row[], isMarked?: boolean}} Block
 */

/** The largest table that a comparison of two lines may fill. */
const MOST_CELLS = 40000;
/** How many removed lines an added line may skip to find its partner. */
const LOOKAHEAD = 4;

/** @param {string} hunks @returns {Row[]} */
function parseHunks(hunks) {
  const rows = [];
  let oldLine = 0;
  let newLine = 0;
  for (const line of hunks.split("\n")) {
    const sign = line[0];
    const text = line.slice(1).replace(/\r$/, "");
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (header) {
      [oldLine, newLine] = [Number(header[1]), Number(header[2])];
      rows.push({ sign, text: line });
    } else if (sign === " ") {
      rows.push({ sign, text, old: oldLine++, new: newLine++ });
    } else if (sign === "-") {
      rows.push({ sign, text, old: oldLine++ });
    } else if (sign === "+") {
      rows.push({ sign, text, new: newLine++ });
    }
  }
  for (const block of blocksOf(rows)) {
    for (const row of block.same ? [block.same] : [...block.removed, ...block.added]) row.block = block;
  }
  return rows;
}

/** Cuts rows into single unchanged ones, and runs of removed lines with the added ones that follow. @param {Row[]} rows @returns {Block[]} */
function blocksOf(rows) {
  const blocks = [];
  for (let at = 0; at < rows.length; ) {
    const take = (/** @type {string} */ sign) => {
      const start = at;
      while (rows[at]?.sign === sign) at++;
      return rows.slice(start, at);
    };
    const [removed, added] = [take("-"), take("+")];
    blocks.push(removed.length + added.length ? { removed, added } : { same: rows[at++], removed, added });
  }
  return blocks;
}

/** Marks the changed words of the rows that have none marked yet. A long diff gets here piece by piece. @param {Row[]} rows */
function markWords(rows) {
  for (const block of new Set(rows.map((row) => row.block))) {
    if (block.isMarked) continue;
    block.isMarked = true;
    pairLines(block.removed, block.added);
  }
}

/** Gives each line that has a likely partner its `pieces`. @param {Row[]} removed @param {Row[]} added */
function pairLines(removed, added) {
  const [longer, shorter] = removed.length >= added.length ? [removed, added] : [added, removed];
  let next = 0;
  shorter.forEach((row, index) => {
    const spare = longer.length - next - (shorter.length - index);
    const candidates = longer.slice(next, next + Math.min(spare, LOOKAHEAD) + 1);
    const results = candidates.map((other) => compareWords(other.text, row.text));
    const best = results.reduce((best, result) => (result.likeness > best.likeness ? result : best));
    next += results.indexOf(best);
    [row.partner, longer[next].partner] = [longer[next], row];
    [longer[next++].pieces, row.pieces] = best.pieces;
  });
}

/**
 * The longest common subsequence of two lines' words.
 * @param {string} left @param {string} right @returns {{likeness: number, pieces: Piece[][]}}
 */
function compareWords(left, right) {
  const [a, b] = [left, right].map((text) => text.match(/[-\w.%@$]+|\s+|[^]/gu) ?? []);
  const pieces = [a, b].map((words) => words.map((text) => ({ text, changed: true })));
  if (a.length * b.length > MOST_CELLS) return { likeness: 0, pieces: [] };
  const width = b.length + 1;
  const table = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      table[at] = a[i] === b[j] ? table[at + width + 1] + 1 : Math.max(table[at + width], table[at + 1]);
    }
  }
  let common = 0;
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) {
      common += a[i].length;
      pieces[0][i++].changed = pieces[1][j++].changed = false;
    } else if (table[(i + 1) * width + j] >= table[i * width + j + 1]) i++;
    else j++;
  }
  return { likeness: common / (left.length + right.length || 1), pieces: pieces.map(joinPieces) };
}

/** @param {Piece[]} pieces @returns {Piece[]} */
function joinPieces(pieces) {
  const joined = [];
  for (const piece of pieces) {
    const last = joined.at(-1);
    if (last?.changed === piece.changed) last.text += piece.text;
    else joined.push(piece);
  }
  return joined;
}
