// Choosing the styles of a blend, and how much of each.
import { describeStyle } from "./about.js";
import { $, element, percent } from "./dom.js";
import { model } from "./model.js";

let parts = [];

// Gives the weight of each style that is ticked.
export function blendWeights() {
  return Object.fromEntries(parts.filter(({ tick }) => tick.checked).map(({ style, slider }) => [style, slider.valueAsNumber]));
}

export function showShares() {
  const weights = Object.values(blendWeights()), total = weights.reduce((a, b) => a + b, 0);
  for (const { tick, slider, share } of parts) {
    slider.parentElement.hidden = !tick.checked || weights.length < 2;
    share.textContent = percent(slider.valueAsNumber / total);
  }
}

// A blend starts from the style on show, so that one more tick makes it.
export function startBlend(style) {
  if (Object.keys(blendWeights()).length > 1) return;
  for (const part of parts) part.tick.checked = part.style === style;
  showShares();
}

export function buildBlend(weights = {}) {
  parts = model.styles.map((style) => {
    const checked = Object.hasOwn(weights, style);
    return {
      style,
      tick: element("input", { type: "checkbox", checked }),
      slider: element("input", { type: "range", min: 5, step: 5, value: checked ? weights[style] : 50, ariaLabel: `Weight of ${style}` }),
      share: element("output"),
    };
  });
  $("ticks").replaceChildren(...parts.map(({ style, tick }) => element("label", { title: describeStyle(style) }, tick, style)));
  $("sliders").replaceChildren(...parts.map(({ style, slider, share }) => element("div", {}, style, slider, share)));
  showShares();
}
