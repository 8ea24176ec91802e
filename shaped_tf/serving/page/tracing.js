// Showing which words of the text a headline's word drew on.
import { $, element, spaced } from "./dom.js";

let source = [];

// Splits where the model does. To JavaScript, U+0085 and other control characters are not spaces.
export const split = (text) => text.split(/[\p{Z}\p{Cc}\uFEFF]+/u).filter((word) => /[^\u00AD\u200B\u2060]/.test(word));

// Groups the positions of `tokens` by word. A character that is spelled in bytes has empty tokens,
// so the words themselves come from the text.
function places(tokens = []) {
  const groups = [];
  tokens.forEach((token, i) => {
    if (!groups.length || token.startsWith(" ")) groups.push([]);
    groups.at(-1).push(i);
  });
  return groups;
}

// Shows the words that the model read, and counts them.
export function showSource(text, tokens) {
  const groups = places(tokens);
  const words = tokens ? split(text).slice(0, groups.length) : split(text);
  source = words.map((word, i) => ({ span: element("span", {}, word), places: groups[i] ?? [] }));
  $("source").replaceChildren(...spaced(source.map((word) => word.span)));
  return source.length;
}

function highlight(span, steps) {
  document.querySelector(".chosen")?.classList.remove("chosen");
  span.classList.add("chosen");
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const weights = source.map((word) => sum(steps.flatMap((step) => word.places.map((j) => step[j] ?? 0))));
  const total = sum(weights) || 1;
  source.forEach((word, i) => word.span.style.setProperty("--weight", (weights[i] / total).toFixed(3)));
  const strongest = source[weights.indexOf(Math.max(...weights))];
  if (strongest) $("source").scrollTop = strongest.span.offsetTop - $("source").clientHeight / 2;
}

// Tells which of a headline's words lie in one of the unsupported spans.
function marked(words, spans) {
  const parts = (text) => text.toLowerCase().match(/[\p{L}\p{N}\p{M}\p{S}]+/gu) ?? [];
  const flat = words.flatMap((word, owner) => parts(word).map((part) => ({ part, owner })));
  const owners = new Set();
  for (const wanted of spans.map(parts)) {
    flat.forEach((_, start) => {
      const run = flat.slice(start, start + wanted.length);
      if (wanted.every((part, i) => run[i]?.part === part)) run.forEach(({ owner }) => owners.add(owner));
    });
  }
  return owners;
}

// Makes a headline that is one stop for the Tab key, with the arrow keys moving among its words.
export function traceable(headline, unsupported, tokens, attention) {
  const words = split(headline), groups = places(tokens), doubtful = marked(words, unsupported);
  const spans = words.map((word, i) => {
    const span = element(doubtful.has(i) ? "mark" : "span", { tabIndex: i ? -1 : 0 }, word);
    const steps = (groups[i] ?? []).map((step) => attention[step]);
    span.onmouseenter = span.onfocus = () => $("reading").open && tokens && highlight(span, steps);
    span.onkeydown = (event) => spans[i + { ArrowRight: 1, ArrowLeft: -1 }[event.key]]?.focus();
    return span;
  });
  return element("p", { className: "headline", dir: "auto" }, ...spaced(spans));
}
