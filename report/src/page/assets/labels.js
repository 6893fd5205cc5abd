// The labels at the left of a timeline. They are narrow, and must still tell two long names apart.

/** Names that start with this many of the same characters could look alike once they are cut. */
const ALIKE_START = 16;
/** The second line of such a name shows at most this many of the characters that the names share. */
const MOST_SHARED_SHOWN = 8;

/**
 * @param {string} first
 * @param {string} second
 * @returns {number}
 */
function sharedStartLength(first, second) {
  let length = 0;
  while (length < first.length && first[length] === second[length]) length += 1;
  return length;
}

/**
 * Returns a name whole or, if another starts alike, in two parts. The second starts at the word that differs.
 * @param {string} name
 * @param {string[]} allNames
 * @returns {string[]}
 */
function partsOfName(name, allNames) {
  const others = allNames.filter((other) => other !== name);
  const shared = Math.max(0, ...others.map((other) => sharedStartLength(name, other)));
  if (shared < ALIKE_START) return [name];
  const sharedEndOfWord = name.slice(shared - MOST_SHARED_SHOWN, shared).match(/[\p{L}\p{N}]*$/u)?.[0] ?? "";
  const split = shared - sharedEndOfWord.length;
  return [name.slice(0, split), name.slice(split)];
}

/**
 * @param {number} line
 * @param {string[]} parts Each of two parts has one line. One part may take two lines.
 * @param {string} [title]
 * @returns {HTMLElement}
 */
function label(line, parts, title) {
  const spans = parts.map((part) => element("span", {}, part));
  return element("span", { class: "label", style: `grid-area: ${line} / 1`, title }, spans);
}
