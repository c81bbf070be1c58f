// Helpers for URLs and the DOM.

export const resolveURL = (path) => new URL(path, location).href;

export const getNotebookURL = (name) => `?${new URLSearchParams({ notebook: name })}`;

export async function fetchOk(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status}`);
  return response;
}

export const getElement = (id) => document.getElementById(id);

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Set an element's text, and hide the element if `text` is empty. */
export function showMessage(id, text) {
  Object.assign(getElement(id), { textContent: text, hidden: !text });
}
