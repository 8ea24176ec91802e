// Texts, headlines and names reach the page only as text nodes, never as markup.
export const $ = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const spaced = (nodes) => nodes.flatMap((node, i) => (i ? [" ", node] : [node]));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function button(label, onclick) {
  return element("button", { type: "button", onclick }, label);
}

// Fills a node with some words, and hides it if there are none.
export function fill(node, words) {
  Object.assign(node, { textContent: words || "", hidden: !words });
}

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {  // Browsers keep the clipboard's own interface from pages served over plain HTTP.
    const focused = document.activeElement;
    const field = document.body.appendChild(element("textarea", { value: text }));
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    focused.focus();
    return copied;
  }
}

let toastTimer;

// Says what has just happened. If it can be undone, the offer stands until the next message.
export function announce(message, undo) {
  clearTimeout(toastTimer);
  $("toast").hidden = false;
  $("status").textContent = message;
  $("undo").hidden = !undo;
  $("undo").onclick = () => {
    announce("Undone.");
    undo();
  };
  if (!undo) toastTimer = setTimeout(() => { $("toast").hidden = true; }, 3000);
}
