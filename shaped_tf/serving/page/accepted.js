// The headlines that the editor has accepted or corrected. Only the editor's own removal takes one away.
import { $, announce, button, counted, download, element } from "./dom.js";
import { describeShares, model } from "./model.js";
import { StoredList } from "./storage.js";

const list = new StoredList();
const items = new Map();

// An earlier release kept no `asked`, the voice that the headline was asked for in.
const isFor = (record, { source, asked }) => record.source === source && (record.asked ?? record.style) === asked;
const isSame = (a, b) => a.target === b.target && a.suggested === b.suggested && isFor(a, { ...b, asked: b.asked ?? b.style });
const without = (records, gone) => records.filter((record) => !gone.some((each) => isSame(record, each)));

export const suggestedIn = (offer) => offer.headline || offer.draft;

// Finds what the editor made of an offer. A spreadsheet's row has one headline, so a correction of
// it stands even if the model now suggests something else.
export function acceptedFor(offer) {
  const own = list.records.filter((record) =>
    isFor(record, offer) && (record.suggested === suggestedIn(offer) || (offer.isRow && record.corrected)));
  return own.findLast((record) => record.corrected) ?? own.at(-1);
}

function replace(gone, added, message) {
  list.change((records) => [...without(records, [...gone, ...added]), ...added]);
  announce(message, gone.length ? () => list.change((records) => [...without(records, [...gone, ...added]), ...gone]) : undefined);
}

// A headline that several styles wrote together is filed under none, until the editor names one.
export function accept(offer, target) {
  const { source, asked, shares } = offer, suggested = suggestedIn(offer), earlier = acceptedFor(offer);
  if (earlier?.target === target) return;
  const filed = shares.length === 1 ? { style: shares[0][0] } : { style: earlier?.style ?? "", blend: describeShares(shares) };
  const record = { source, target, ...filed, corrected: target !== suggested, suggested, asked };
  const message = earlier?.corrected ? "Saved, in place of your earlier correction." : "Saved with your accepted headlines.";
  replace(earlier ? [earlier] : [], [record], message);
}

export function remove(records) {
  replace(records, [], `Removed ${counted(records.length, "headline")}.`);
}

function filing(record) {
  const file = (event) => {
    const filed = { ...record, style: event.target.value };
    items.set(JSON.stringify(filed), event.target.closest("li"));  // So it keeps the focus.
    list.change((records) => records.map((each) => (isSame(each, record) ? filed : each)));
  };
  const option = (value, label) => element("option", { value, selected: value === record.style }, label);
  return element("label", { className: "hint" }, "· Teach it to ", element("select", { onchange: file },
    option("", "no style"), ...model.styles.map((style) => option(style, style))));
}

function item(record) {
  const origin = record.blend ? `a blend of ${record.blend}` : record.style;
  const current = () => list.records.filter((each) => isSame(each, record));
  return element("li", {},
    element("bdi", { title: record.source }, record.target), " ",
    element("span", { className: "hint" }, origin + (record.corrected ? ", corrected" : "")), " ",
    ...(record.blend ? [filing(record), " "] : []),
    button("Remove", () => remove(current())));
}

let shown;

function show() {
  if (shown === list.records) return;
  shown = list.records;
  const keys = shown.map((record) => JSON.stringify(record));
  const nodes = shown.map((record, i) => items.get(keys[i]) ?? item(record));
  items.clear();
  keys.forEach((key, i) => items.set(key, nodes[i]));
  const focused = document.activeElement;
  $("accepted").replaceChildren(...nodes.reverse());
  focused.focus({ preventScroll: true });
  $("kept").hidden = !shown.length && $("unstored").hidden;
}

export function openAccepted() {
  list.open(`shaped_tf accepted ${model.name}`);
}

// `update` takes the last title for a text and a style, so corrections go last.
$("download").onclick = () => {
  const records = list.records.toSorted((a, b) => a.corrected - b.corrected);
  download("accepted.jsonl", new Blob(records.map((record) => `${JSON.stringify(record)}\n`), { type: "application/jsonl" }));
};
$("forget").onclick = () => confirm("Remove every accepted headline from this browser, with your corrections to spreadsheets?") && remove(list.records);
document.addEventListener("work", show);
