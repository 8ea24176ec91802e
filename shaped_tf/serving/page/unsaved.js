// Corrections that are being typed. Each is stored at every key, until it is saved or cancelled.
import { accept, suggestedIn } from "./accepted.js";
import { model } from "./model.js";
import { StoredList } from "./storage.js";
import { split } from "./tracing.js";

const list = new StoredList();

export const isSameOffer = (a, b) => a.source === b.source && a.asked === b.asked && suggestedIn(a) === suggestedIn(b);
const without = (records, offer) => records.filter((each) => !isSameOffer(each.offer, offer));

export const openUnsaved = () => list.open(`shaped_tf unsaved ${model.name}`);
export const unsavedOffers = () => list.records.map((each) => each.offer);
export const typedFor = (offer) => list.records.find((each) => isSameOffer(each.offer, offer))?.typed;
export const discard = (offer) => list.change((records) => without(records, offer));
export const tidy = (typed) => split(typed).join(" ");

export function keepTyped(offer, typed) {
  const untraced = { ...offer, tokens: undefined, attention: undefined };
  list.change((records) => [...without(records, offer), { offer: untraced, typed }]);
}

export function saveTyped(offer) {
  const target = tidy(typedFor(offer) ?? "");
  if (!target) return;
  accept(offer, target);
  discard(offer);
}
