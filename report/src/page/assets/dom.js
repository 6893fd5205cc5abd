// Makes elements, and brings the page up to date without disturbing focus, scrolling or selected text.
// Every string becomes a text node or an attribute's value, and never markup.
"use strict";

/**
 * Makes an element. An attribute or a child that is false or undefined is left out.
 * @param {string} tag
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {...(Child | Child[])} children
 * @returns {HTMLElement}
 */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) made.setAttribute(name, String(value));
  }
  for (const child of children.flat()) {
    if (child) made.append(child);
  }
  return made;
}

/**
 * Makes a link of each web address in a text. It is only for emr-sim's own texts, and never for a user's.
 * @param {string} text
 * @returns {Child[]}
 */
function withLinks(text) {
  const parts = text.split(/(https:\/\/\S*[\w/])/);
  return parts.map((part, index) => (index % 2 === 1 ? link(part, part) : part));
}

/**
 * @param {string} address
 * @param {string} words
 * @returns {HTMLElement}
 */
function link(address, words) {
  return element("a", { href: address, rel: "noreferrer", target: "_blank" }, words);
}

/**
 * Returns an element that the page's frame always has.
 * @param {string} selector
 * @returns {HTMLElement}
 */
function fixedElement(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * Returns what tells a node from its siblings.
 * @param {Node} node
 * @returns {string}
 */
function keyOf(node) {
  if (!(node instanceof HTMLElement)) return node.nodeName;
  return `${node.nodeName} ${node.dataset.key ?? node.className}`;
}

/**
 * Gives `parent` the children that are wanted. An old child with the same key is changed, and not replaced.
 * @param {Node} parent
 * @param {Child[]} wanted
 */
function patchChildren(parent, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const old of parent.childNodes) {
    const alike = unused.get(keyOf(old)) ?? [];
    alike.push(old);
    unused.set(keyOf(old), alike);
  }

  const children = [];
  for (const child of wanted) {
    if (!child) continue;
    const fresh = typeof child === "string" ? new Text(child) : child;
    const old = unused.get(keyOf(fresh))?.shift();
    if (old) patchNode(old, fresh);
    children.push(old ?? fresh);
  }

  for (const old of [...unused.values()].flat()) old.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function patchNode(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, [...fresh.childNodes]);
}
