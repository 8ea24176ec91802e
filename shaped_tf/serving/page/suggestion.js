// One headline, with what is known of it and what can be done with it.
import { accept } from "./accepted.js";
import { $, button, element, percent } from "./dom.js";
import { split, traceable } from "./tracing.js";

async function copy(text) {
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

const characters = (text) => `${[...text].length} characters`;

// `style` is the one that an accepted headline is filed under.
export function suggestion(row, rank, text, style) {
  const suggested = row.headlines[rank];
  if (!suggested) return element("p", { className: "warning" }, "No headline: the text says too little, or none fits.");
  const unsupported = row.unsupported?.[rank].filter(Boolean) ?? [];
  const headline = traceable(suggested, unsupported, row.headline_tokens?.[rank], row.attention?.[rank]);
  const verdict = element("p", { className: "verdict hint" }, [
    row.confidence && `Confidence ${percent(row.confidence[rank])}`,  // Format 1 gives none.
    characters(suggested),
    unsupported.length && `Unsupported: ${unsupported.join(", ")}`,
  ].filter(Boolean).join(" · "));

  const editor = element("textarea", { value: suggested, dir: "auto", rows: 2, hidden: true, ariaLabel: "Corrected headline" });
  const current = () => split(editor.value).join(" ");
  const copying = button("Copy", async () => {
    const copied = await copy(current());
    $("status").textContent = copied ? "Copied." : "The browser refused to copy.";
    copying.textContent = copied ? "Copied" : "Copy";
  });
  const accepting = button("Accept", () => {
    $("status").textContent = `Accepted in the style ${style}.`;
    accepting.textContent = "Accepted";
    accept(text, style, current(), suggested);
  });
  const correcting = button("Correct", () => {
    headline.hidden = correcting.hidden = true;
    editor.hidden = false;
    editor.focus();
  });
  editor.oninput = () => {
    [copying.textContent, accepting.textContent] = ["Copy", "Accept"];
    accepting.disabled = !current();
    verdict.textContent = `Your wording · ${characters(current())}`;
  };
  editor.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    accepting.click();
  };
  return element("div", { className: "suggestion" },
    headline, editor, element("div", { className: "actions" }, verdict, copying, correcting, accepting));
}
