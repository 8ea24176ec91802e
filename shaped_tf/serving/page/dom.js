// Leads, headlines and style names reach the page only as text nodes, never as markup.
export const $ = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const spaced = (nodes) => nodes.flatMap((node, i) => (i ? [" ", node] : [node]));

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function button(label, onclick) {
  return element("button", { type: "button", onclick }, label);
}
