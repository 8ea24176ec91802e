// One headline, with what is known of it and what can be done with it.
//
// It is made from an offer: a `headline`, or the `draft` of a withheld one, for the text `source`
// in the voice `asked`. It keeps no work of its own, and draws itself from what is stored.
import { accept, acceptedFor, remove, suggestedIn } from "./accepted.js";
import { broken, controls, length } from "./controls.js";
import { $, announce, button, copy, counted, element, fill, pause, percent } from "./dom.js";
import { model } from "./model.js";
import { traceable } from "./tracing.js";
import { discard, isSameOffer, keepTyped, saveTyped, tidy, typedFor, unsavedOffers } from "./unsaved.js";

const DOUBTFUL_BELOW = 0.5;
const TYPING_MILLISECONDS = 400;
const COPIED_MILLISECONDS = 2000;

const quoted = (phrases) => phrases.map((phrase) => `“${phrase}”`).join(", ");

// Says what is wrong with a headline, as far as the model can tell.
export function doubts({ confidence, unsupported, unmet, unfamiliar }) {
  return [
    unfamiliar && "The text is unlike those that the model learned from, or in another language.",
    unsupported.length && `The text does not support ${quoted(unsupported)}.`,
    unmet.length && `Not as asked: ${unmet.join("; ")}.`,
    confidence < DOUBTFUL_BELOW && "The model thinks that it probably needs correcting.",
  ].filter(Boolean);
}

function whyNoHeadline(offer) {
  if (offer.draft) return "The model thinks that it is too likely to be false or broken.";
  if (offer.confidence > 0) return "The model was not confident enough of anything that it wrote.";
  return "The text says too little, or no headline fits what was asked.";
}

class Headline extends HTMLElement {
  #checked = {};  // The editor's latest wording, and the model's verdict on it.
  #checking = new AbortController();
  #drawn;

  build(offer) {
    this.offer = offer;
    this.words = element("div");
    this.editor = element("textarea", { dir: "auto", rows: 2, ariaLabel: "Corrected headline" });
    this.badge = element("strong", { className: "badge" });
    this.figures = element("span", { className: "hint" });
    this.reasons = element("p", { className: "reasons", ariaLive: "polite" });
    this.buttons = {
      copy: button("Copy", () => this.#copy()),
      accept: button("", () => this.#leaving(() => accept(offer, suggestedIn(offer)))),
      correct: button("", () => this.#edit()),
      revert: button("", () => this.#leaving(() => remove([acceptedFor(offer)]))),
      save: button("Save", () => this.#leaving(() => saveTyped(offer))),
      cancel: button("Cancel", () => this.#cancel()),
    };
    this.buttons.save.className = this.buttons.copy.className = "primary";
    this.editor.oninput = () => keepTyped(offer, this.editor.value);
    this.onkeydown = (event) => {
      if (event.isComposing || this.editor.hidden) return;
      if (event.key === "Escape") this.#cancel();
      if (event.key === "Enter" && event.target === this.editor) {
        event.preventDefault();
        this.buttons.save.click();
      }
    };
    this.append(this.words, this.editor, element("p", { className: "verdict" }, this.badge, " ", this.figures),
      this.reasons, element("div", { className: "actions" }, ...Object.values(this.buttons)));
    this.draw();
    return this;
  }

  // The wording on show: the one being typed, or else the accepted one, or else the model's.
  get wording() {
    return tidy(typedFor(this.offer) ?? acceptedFor(this.offer)?.target ?? suggestedIn(this.offer));
  }

  draw() {
    const { offer, wording } = this, typed = typedFor(offer), accepted = acceptedFor(offer);
    const isEditing = typed !== undefined, isOwn = wording !== tidy(suggestedIn(offer));
    const isWithheld = !offer.headline && !isOwn && !accepted;
    const verdict = isOwn ? this.#verdictOnOwn(wording) : offer;
    const reasons = isWithheld ? [whyNoHeadline(offer), ...doubts({ ...offer, confidence: 1 })] : doubts(verdict);

    if (isEditing && this.editor.value !== typed) this.editor.value = typed;
    this.editor.hidden = !isEditing;
    this.words.hidden = isEditing || !wording;
    const drawn = JSON.stringify([wording, verdict.unsupported]);
    if (drawn !== this.#drawn) this.words.replaceChildren(traceable(wording, verdict.unsupported, verdict.tokens, verdict.attention));
    this.#drawn = drawn;

    this.className = isWithheld ? "withheld" : reasons.length ? "doubtful" : "";
    const withheld = offer.draft || offer.confidence > 0 ? "Withheld" : "No headline";
    const kept = accepted && !isEditing && (accepted.corrected ? "Your correction" : "Accepted");
    fill(this.badge, [kept, isWithheld ? withheld : reasons.length && "Doubtful"].filter(Boolean).join(" · "));
    this.figures.textContent = wording && [
      verdict.progress, verdict.confidence !== undefined && `Confidence ${percent(verdict.confidence)}`,
      counted(length(wording), "character"),
    ].filter(Boolean).join(" · ");
    if (this.reasons.textContent !== reasons.join(" ")) this.reasons.textContent = reasons.join(" ");
    this.#drawButtons(wording, isEditing, isWithheld, accepted);
  }

  #drawButtons(wording, isEditing, isWithheld, accepted) {
    const labels = isEditing ? { save: "Save", cancel: "Cancel" } : {
      copy: !isWithheld && (this.copied === wording ? "Copied" : "Copy"),
      accept: wording && !accepted && (isWithheld ? "Accept anyway" : "Accept"),
      correct: wording ? "Correct" : "Write your own",
      revert: accepted && (accepted.corrected ? "Remove correction" : "Take back"),
    };
    for (const [name, node] of Object.entries(this.buttons)) fill(node, labels[name]);
    this.buttons.save.disabled = !wording;
  }

  #verdictOnOwn(wording) {
    if (wording !== this.#checked.wording) this.#check(wording);
    const { verdict } = this.#checked;
    const unmet = wording ? broken(wording, this.offer.controls ?? controls()) : [];
    return { ...verdict, unmet: [...new Set([...verdict.unmet, ...unmet])] };
  }

  async #check(wording) {
    this.#checking.abort();
    const { signal } = (this.#checking = new AbortController());
    const unknown = (progress) => ({ unsupported: [], unmet: [], progress });
    this.#checked = { wording, verdict: unknown("Checking…") };
    await pause(TYPING_MILLISECONDS);
    if (signal.aborted || !wording) return;
    const verdict = await model.check(this.offer.source, wording, this.offer.asked, signal)
      .catch((error) => unknown(`Not checked against the text. ${error.message}`));
    if (signal.aborted) return;
    this.#checked = { wording, verdict };
    this.draw();
  }

  #edit() {
    keepTyped(this.offer, this.wording);
    this.editor.focus();
  }

  // Does something that hides the control in focus, and moves the focus to one that stays.
  #leaving(act) {
    act();
    (this.isConnected ? this.buttons.correct : $("style")).focus();
  }

  #cancel() {
    const typed = typedFor(this.offer);
    this.#leaving(() => discard(this.offer));
    if (tidy(typed) !== this.wording) announce("Cancelled your correction.", () => keepTyped(this.offer, typed));
  }

  async #copy() {
    const { wording } = this;
    if (!await copy(wording)) return announce("The browser refused to copy.");
    markCopied(this, wording);
  }
}

customElements.define("offered-headline", Headline);
const onShow = () => [...document.querySelectorAll("offered-headline")];
export const headline = (offer) => new Headline().build(offer);

let copiedTimer;

// Only one button says "Copied", and only for a moment, because any program may use the clipboard.
function markCopied(node, wording) {
  clearTimeout(copiedTimer);
  if (node) copiedTimer = setTimeout(markCopied, COPIED_MILLISECONDS);
  for (const each of onShow()) each.copied = each === node ? wording : undefined;
  redraw();
}

// A correction whose headline has left the page, as when a slider moves, gets a card of its own.
function showUnfinished() {
  const place = $("unfinished-cards");
  const elsewhere = onShow().filter((node) => !place.contains(node) && !node.closest("[hidden], details:not([open])"));
  const wanted = unsavedOffers().filter((offer) => !elsewhere.some((node) => isSameOffer(node.offer, offer)));
  for (const card of [...place.children]) {
    const isWanted = wanted.some((offer) => isSameOffer(offer, card.lastChild.offer));
    const isInUse = card.contains(document.activeElement) && typedFor(card.lastChild.offer) !== undefined;
    if (!isWanted && !isInUse) card.remove();
  }
  for (const offer of wanted) {
    if ([...place.children].some((card) => isSameOffer(offer, card.lastChild.offer))) continue;
    place.append(element("article", { className: "card" },
      element("p", { className: "excerpt hint", dir: "auto" }, offer.source), headline(offer)));
  }
  $("unfinished").hidden = !place.children.length;
}

// Call it whenever headlines come onto the page or leave it.
export function redraw() {
  showUnfinished();
  for (const node of onShow()) node.draw();
}

document.addEventListener("work", redraw);
