// The limit and the phrases that an editor sets, and whether a headline meets them.
import { $ } from "./dom.js";

export const CONTROLS = ["max_chars", "prefix", "include", "exclude", "style_strength"];

const value = (id) => ($(id).disabled ? "" : $(id).value);

// Gives them as `suggest` takes them, where 0, -1 and "" leave the model's own setting.
export function controls() {
  return {
    max_chars: Number(value("max_chars") || 0), style_strength: Number(value("style_strength") || -1),
    prefix: value("prefix"), include: value("include"), exclude: value("exclude"),
  };
}

const labelOf = (input) => input.labels[0].textContent.trim();

export function checkControls() {
  const invalid = $("controls").querySelector("input:invalid");
  if (invalid) throw new Error(`${labelOf(invalid)}: ${invalid.validationMessage}`);
}

// The controls may be folded away, so their heading says which are set.
export function showControlsInForce() {
  $("in-force").textContent = CONTROLS.filter(value).map((id) => `${labelOf($(id))}: ${value(id)}`).join(" · ");
}

// A comma parts two phrases, unless it is inside a number.
export const phrases = (list) => list.split(/(?<!\d),|,(?!\d)/).map((phrase) => phrase.trim()).filter(Boolean);

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;

// As in text/phrases.py, a phrase is whole words in any case, a mark is a word and a hyphen is a space.
function words(text) {
  const plain = text.normalize("NFKC").toLowerCase().replace(/[‘’]/g, "'").replace(/[“”]/g, '"').replace(/[-\u2010\u2011]/g, " ");
  const found = plain.replace(UNSPACED, " $& ").match(/(?:[\p{L}\p{N}\p{M}]|(?<=\d)[.,](?=\d))+|\S/gu);
  return ` ${(found ?? []).map((word) => `${word} `).join("")}`;
}

export const length = (text) => [...text].length;

// Lists the controls that a headline does not meet, in the words that `check` uses for a house's rules.
export function broken(headline, { max_chars, prefix, include, exclude }) {
  const own = words(headline), has = (phrase) => own.includes(words(phrase));
  return [
    max_chars > 0 && length(headline) > max_chars && `over ${max_chars} characters`,
    !own.startsWith(words(prefix)) && `does not start with: ${prefix.trim()}`,
    ...phrases(include).filter((phrase) => !has(phrase)).map((phrase) => `lacks: ${phrase}`),
    ...phrases(exclude).filter((phrase) => words(phrase).trim() && has(phrase)).map((phrase) => `has banned: ${phrase}`),
  ].filter(Boolean);
}
