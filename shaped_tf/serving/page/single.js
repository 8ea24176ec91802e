// The headlines for one text: the one to take, and others in folds that are filled when opened.
import { describeStyle } from "./about.js";
import { suggestedIn } from "./accepted.js";
import { blendWeights, startBlend } from "./blend.js";
import { checkControls, controls } from "./controls.js";
import { $, element, fill, pause } from "./dom.js";
import { headline, redraw } from "./headline.js";
import { describeShares, model } from "./model.js";
import { showSource, split } from "./tracing.js";

const PAUSE_MILLISECONDS = 300;
const SUGGESTIONS = 4;
const MOST_OTHER_STYLES = 12;

const hint = (words) => element("p", { className: "hint" }, words);

// A part of the page that shows the answer to one question, and never that to an earlier one.
class Panel {
  #question;
  #request = new AbortController();

  constructor(id) {
    this.node = $(id);
  }

  clear() {
    this.#request.abort();
    this.#question = this.shown = undefined;
    this.node.replaceChildren();
    this.node.ariaBusy = false;
  }

  // Leaves the panel alone if it has the answer already, or is waiting for it.
  ask(question, write) {
    if (JSON.stringify(question) === this.#question) return this.shown;
    this.clear();
    this.#question = JSON.stringify(question);
    this.#request = new AbortController();
    this.shown = this.#show(write, this.#request.signal);
    return this.shown;
  }

  async #show(write, signal) {
    this.node.replaceChildren(element("p", { className: "hint waiting" }, "Writing…"));
    this.node.ariaBusy = true;
    await pause(PAUSE_MILLISECONDS);
    if (signal.aborted) return;
    try {
      const cards = await write(signal);
      if (signal.aborted) return;
      this.node.replaceChildren(...cards);
      this.node.ariaBusy = false;
      redraw();
    } catch (error) {
      if (signal.aborted) return;
      this.clear();
      throw error;
    }
  }
}

const panels = { best: new Panel("best"), more: new Panel("more-cards"), others: new Panel("others-cards"), blend: new Panel("blend-cards") };
let best;  // The answer that leads the page.

function card(offer, title) {
  const [[style], other] = offer.shares;
  const heading = other ? `A blend of ${describeShares(offer.shares)}` : `Style: ${style}`;
  const note = [title, !other && describeStyle(style)].filter(Boolean).join(" · ");
  return element("article", { className: "card" },
    element("h2", {}, heading, " ", element("span", { className: "hint" }, note)), headline(offer));
}

function showReading(text, answer) {
  const read = showSource(answer.passage ?? text, answer.source_tokens), words = split(text).length;
  fill($("notice"), (answer.truncated || read < 0.9 * words) &&
    `The model read ${read} of the text's ${words} words. They are under “Where the words came from”.`);
}

async function writeBest({ text, style, asked }, signal) {
  const [answer] = await model.suggest(text, [style], { ...asked, suggestions: 0 }, signal);
  if (signal.aborted) return [];
  best = answer;
  showReading(text, answer);
  $("results").hidden = false;
  return [card(answer.offers[0], style === "" && model.styles.length > 1 && "The model's choice")];
}

async function writeMore({ text, style, asked }, signal) {
  const [{ offers }] = await model.suggest(text, [style], { ...asked, suggestions: SUGGESTIONS }, signal);
  const others = offers.filter((offer) => suggestedIn(offer) && suggestedIn(offer) !== suggestedIn(best.offers[0]));
  if (!others.length) return [hint("The model found no other headline for this text.")];
  return others.map((offer) => element("article", { className: "card" }, headline(offer)));
}

// Of a great many styles, it tries those that the text is most like.
async function writeOthers({ text, asked }, signal) {
  const [[shown], blended] = best.offers[0].shares;
  const likeliest = model.styles.map((style, i) => [style, best.style_probs[i]]).sort((a, b) => b[1] - a[1]);
  const others = likeliest.map(([style]) => style).filter((style) => blended || style !== shown);
  const tried = others.slice(0, Math.min(MOST_OTHER_STYLES, model.most_rows));
  const answers = await model.suggest(text, tried, { ...asked, suggestions: 1 }, signal);
  const offers = answers.map((answer) => answer.offers[0]).sort((a, b) => (b.confidence ?? 0) - (a.confidence ?? 0));
  const rest = others.length > tried.length ? [hint("The rest are in the list of styles above the text.")] : [];
  return [...offers.map((offer) => card(offer)), ...rest];
}

async function writeBlend({ text, weights, asked }, signal) {
  if (Object.keys(weights).length < 2) return [hint("Tick the styles to blend: two or more.")];
  const [{ offers }] = await model.suggest(text, [weights], { ...asked, suggestions: 1 }, signal);
  return [card(offers[0])];
}

export function clearSingle() {
  for (const panel of Object.values(panels)) panel.clear();
  best = undefined;
  $("results").hidden = true;
  redraw();
}

let leading;  // The question that `best` answers, or will.

// Brings every open panel up to date with the form.
export async function showSingle() {
  const question = { text: $("text").value, style: $("style").value, asked: controls() };
  if (JSON.stringify(question) !== leading) clearSingle();
  leading = JSON.stringify(question);
  checkControls();
  if (!question.text.trim()) return;
  await panels.best.ask(question, (signal) => writeBest(question, signal));
  if (!best || JSON.stringify(question) !== leading) return;
  const folded = (name, asked, write) => $(name).open && panels[name].ask(asked, (signal) => write(asked, signal));
  const filling = [
    folded("more", question, writeMore),
    folded("others", question, writeOthers),
    folded("blend", { ...question, weights: blendWeights() }, writeBlend),
  ];
  redraw();
  await Promise.all(filling);
}

$("blend").addEventListener("toggle", () => best && $("blend").open && startBlend(best.offers[0].shares[0][0]));
