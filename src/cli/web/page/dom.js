// Making elements. Every text enters the page as a text node, so none is ever read as markup.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function fieldById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} tag with its class after a dot, if it has one
 * @param {...(Node | string)} children
 */
export function element(tag, ...children) {
  const [name, className] = tag.split(".");
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
export function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/**
 * @param {string} text
 * @param {() => void} onClick
 */
export function button(text, onClick) {
  const made = element("button", text);
  made.addEventListener("click", onClick);
  return made;
}

/** @param {Record<string, unknown>} byIds whether each element is to be seen */
export function showOnly(byIds) {
  for (const [id, isShown] of Object.entries(byIds)) byId(id).hidden = !isShown;
}
