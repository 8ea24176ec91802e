// What the browser keeps of an editor's work. If it cannot, the work lasts as long as the page.
import { $ } from "./dom.js";

const FORMAT_VERSION = 1;

function warnOfLoss() {
  $("unstored").hidden = $("kept").hidden = false;
  window.onbeforeunload = (event) => event.preventDefault();
}

// A list that all tabs share. Each change, in any tab, sends the document a "work" event.
export class StoredList {
  records = [];
  #key;

  open(key) {
    this.#key = key;
    addEventListener("storage", (event) => event.key === key && this.#refresh());
    this.#refresh();
  }

  // Reads first, because another tab may have changed the list.
  change(changed) {
    this.#read();
    this.records = changed(this.records);
    try {
      if (this.#key) localStorage.setItem(this.#key, JSON.stringify({ format_version: FORMAT_VERSION, records: this.records }));
    } catch {
      this.#key = undefined;
      warnOfLoss();
    }
    document.dispatchEvent(new Event("work"));
  }

  #refresh() {
    this.#read();
    document.dispatchEvent(new Event("work"));
  }

  #read() {
    try {
      if (this.#key) this.records = JSON.parse(localStorage.getItem(this.#key))?.records ?? this.records;
    } catch {
      // Storage is turned off.
    }
  }
}

// A reloaded tab gets back its own value, and a new tab gets the last that any tab kept.
export function recall(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key) ?? localStorage.getItem(key));
  } catch {
    return null;
  }
}

export function remember(key, value) {
  try {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(key, JSON.stringify(value));
  } catch {
    // Storage is off or full, so a reload starts from the last value that fitted.
  }
}

// Spreadsheets are too large for the stores above.
function inDatabase(mode, act) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("shaped_tf", FORMAT_VERSION);
    opening.onupgradeneeded = () => opening.result.createObjectStore("sheets");
    opening.onerror = reject;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("sheets", mode);
      const request = act(transaction.objectStore("sheets"));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = reject;
      opening.result.close();
    };
  });
}

export const recallSheet = (key) => inDatabase("readonly", (store) => store.get(key)).catch(() => null);
export const rememberSheet = (key, sheet) => inDatabase("readwrite", (store) => store.put(sheet, key)).catch(warnOfLoss);
