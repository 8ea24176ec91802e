// The headlines that the editor has accepted or corrected, kept in the browser.
import { $, button, element } from "./dom.js";

const FORMAT_VERSION = 1;
let key, records = [];

function read() {
  try {
    records = JSON.parse(localStorage.getItem(key))?.records ?? records;
  } catch {
    // Storage is turned off, so the list lasts as long as the page.
  }
}

// Reads first, because another tab may have added to the list.
function change(changed) {
  read();
  records = changed(records);
  try {
    localStorage.setItem(key, JSON.stringify({ format_version: FORMAT_VERSION, records }));
  } catch {
    key = undefined;
    $("status").textContent = "The browser cannot store the list. Download it before you leave.";
  }
  show();
}

const others = (list, { source, style }) => list.filter((r) => r.source !== source || r.style !== style);

function show() {
  $("accepted").replaceChildren(...records.map((record) => element("li", {},
    element("bdi", {}, record.target), " ",
    element("span", { className: "hint" }, record.style + (record.corrected ? ", corrected" : "")), " ",
    button("Remove", () => change((list) => others(list, record))))));
  $("download").disabled = $("forget").disabled = !records.length;
}

// A text has one accepted headline in each style.
export function accept(source, style, target, suggested) {
  const record = { source, target, style, corrected: target !== suggested, suggested };
  change((list) => [...others(list, record), record]);
}

export function openAccepted(modelName) {
  key = `shaped_tf accepted ${modelName}`;
  read();
  show();
}

$("download").onclick = () => {
  read();
  const file = new Blob(records.map((record) => `${JSON.stringify(record)}\n`), { type: "application/jsonl" });
  element("a", { href: URL.createObjectURL(file), download: "accepted.jsonl" }).click();
};
$("forget").onclick = () => confirm("Remove every accepted headline from this browser?") && change(() => []);
show();
