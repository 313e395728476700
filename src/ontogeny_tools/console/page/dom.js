// DOM construction. Strings become text nodes or attribute values, and are never parsed as markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

export const getElement = (id) => document.getElementById(id);

/** Set `attributes` and return `element`. A name that starts with "on" adds an event listener. */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  return element;
}

function populateElement(element, attributes, children) {
  element.append(...children.filter(Boolean));
  return setAttributes(element, attributes);
}

export function createHtml(tag, attributes = {}, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

export function createSvg(tag, attributes = {}, ...children) {
  return populateElement(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

/** Set an element's text only if it differs, so that a screen reader does not repeat it. */
export function setText(id, text) {
  const element = getElement(id);
  if (element.textContent !== text) element.textContent = text;
}

/** Set an element's text, and hide the element if `text` is empty or null. */
export function setTextOrHide(id, text) {
  setText(id, text ?? "");
  getElement(id).hidden = !text;
}

/** Return one child of `parent` per item. Children are reused by key, which preserves focus. */
export function reconcileChildren(parent, items, getKey, createChild) {
  const keys = items.map(getKey);
  const childrenByKey = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  for (const [key, child] of childrenByKey) if (!keys.includes(key)) child.remove();
  return items.map((item, index) => {
    const key = keys[index];
    const child = childrenByKey.get(key) ?? setAttributes(createChild(item), { "data-key": key });
    if (parent.children[index] !== child) {
      parent.insertBefore(child, parent.children[index] ?? null);
    }
    return child;
  });
}
