// Titling a spreadsheet: reading it, writing a few rows at a time, reviewing them and downloading.
// The browser keeps the file and its results, and its corrections are among the accepted headlines.
import { acceptedFor } from "./accepted.js";
import { broken, checkControls, controls, phrases } from "./controls.js";
import { $, announce, counted, download, element, fill } from "./dom.js";
import { doubts, headline, redraw } from "./headline.js";
import { model } from "./model.js";
import { recallSheet, rememberSheet } from "./storage.js";
import { saveTyped } from "./unsaved.js";

const ROWS_A_PAGE = 25;
const FIRST_ROWS = 4;
const SECONDS_A_CALL = 4;
const MOST_UTF8_BYTES_A_UNIT = 6;  // In JSON, a control character takes six.

let sheet = null;
let offers = [], waiting = [];  // Every row's offer, and the rows that the review has yet to show.
let writing = new AbortController(), reading = new AbortController();

export const hasSheet = () => Boolean(sheet);
const settings = () => ({ style: $("style").value, controls: controls() });
const isDone = () => sheet.results.length === sheet.rows.length;

// Gives the controls as `predict` takes them, where null leaves the model's own setting.
function options({ max_chars, style_strength, include, exclude }) {
  return {
    max_chars: max_chars || null, style_strength: style_strength < 0 ? null : style_strength,
    include: include.trim() ? phrases(include) : null, exclude: exclude.trim() ? phrases(exclude) : null,
  };
}

const upload = (own) => ({ name: own.name, content: own.content, fields: own.fields, controls: options(own.controls) });
const styleOf = (row) => sheet.style || row.style;

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

// The server's messages name flags, and here each has a field. Only those that would help are shown.
function refuse(message, file, fields, pasted) {
  const inputs = [...$("refusal").querySelectorAll("input")];
  const helpful = inputs.filter((input) => message.includes(`--${input.name}`) || fields[input.name]);
  let words = message;
  for (const input of inputs) {
    input.parentElement.hidden = !helpful.includes(input);
    input.value = fields[input.name] ?? "";
    words = words.replace(new RegExp(`--${input.name}(=?)`, "g"), (_, equals) => `“${input.parentElement.textContent.trim()}”${equals && " as "}`);
  }
  $("refused").textContent = words;
  $("refusal").hidden = false;
  $("refusal").onsubmit = (event) => {
    event.preventDefault();
    openFile(file, Object.fromEntries(helpful.map((input) => [input.name, input.value.trim()])), pasted);
  };
  helpful[0]?.focus();
}

// The file that is open stays so until the new one has been read.
export async function openFile(file, fields = {}, pasted = "") {
  reading.abort();
  const { signal } = (reading = new AbortController());
  $("refusal").hidden = true;
  announce(`Reading ${file.name}…`);
  try {
    checkControls();
    if (file.size > model.most_bytes) {
      throw new Error(`${file.name} is over this server's limit of ${counted(model.most_bytes, "byte")}. Split it into smaller files.`);
    }
    const own = { name: file.name, content: await base64(file), fields, pasted, ...settings(), results: [] };
    const read = await model.sheet("rows", upload(own), signal);
    if (signal.aborted) return;
    $("toast").hidden = true;
    replaceSheet({ ...own, ...read });
    $("sheet-name").focus();
  } catch (error) {
    if (signal.aborted) return;
    $("toast").hidden = true;
    refuse(error.message, file, fields, pasted);
  }
}

function replaceSheet(next) {
  const earlier = sheet;
  setSheet(next);
  if (earlier?.results.length) announce(`${next ? "Replaced" : "Closed"} ${earlier.name}.`, () => setSheet(earlier));
}

function setSheet(next) {
  writing.abort();
  sheet = next;
  offers = waiting = [];
  rememberSheet(model.name, sheet);
  document.body.classList.toggle("has-sheet", hasSheet());
  $("sheet").hidden = !sheet;
  $("rows").replaceChildren();
  $("more-rows").hidden = true;
  document.dispatchEvent(new Event("sheet"));
  if (sheet) write();
}

// Takes as many rows as are wanted, or fewer if they would not fit in a request.
function nextRows(wanted) {
  const rows = sheet.rows.slice(sheet.results.length, sheet.results.length + Math.min(wanted, model.most_rows));
  let room = model.most_bytes / MOST_UTF8_BYTES_A_UNIT;
  return rows.filter((row, i) => (room -= row.text.length + row.style.length + 8) > 0 || i === 0);
}

async function write() {
  const { signal } = (writing = new AbortController());
  fill($("sheet-error"), "");
  try {
    for (let wanted = FIRST_ROWS; !isDone();) {
      showSheet();
      const rows = nextRows(wanted).map((row) => ({ text: row.text, style: styleOf(row) })), started = performance.now();
      const { results } = await model.sheet("headlines", { rows, prefix: sheet.controls.prefix, controls: options(sheet.controls) }, signal);
      if (signal.aborted) return;
      sheet.results.push(...results);
      wanted = Math.max(FIRST_ROWS, Math.floor(rows.length * SECONDS_A_CALL * 1000 / (performance.now() - started)));
      await rememberSheet(model.name, sheet);
      if (signal.aborted) return;
    }
    review();
  } catch (error) {
    if (signal.aborted) return;
    fill($("sheet-error"), error.message);
  }
  showSheet();
}

function offerFor(row, { stored, ...result }) {
  const key = (style) => style.trim().toLowerCase();
  const asked = model.styles.find((style) => key(style) === key(styleOf(row))) ?? "";
  const shares = model.shares(asked, model.styles.map((style) => result.style_probs[style]));
  return { draft: "", ...result, source: row.text, asked, shares, controls: sheet.controls, isRow: true };
}

function rowCard(number) {
  const row = sheet.rows[number], offer = offers[number];
  const place = row.where.replace(`${sheet.name}, `, "");
  if (row.error) {
    return element("article", { className: "card" }, element("h2", {}, place),
      element("p", { className: "warning" }, `This row cannot be read, and gets no headline: ${row.error.replace(`${row.where}: `, "")}`));
  }
  const style = offer.shares.length === 1 ? `style: ${offer.shares[0][0]}` : "a blend of styles";
  const notes = [style, styleOf(row) && !offer.asked && `the model has no style “${styleOf(row)}”`, offer.truncated && "only part of the text was read"];
  return element("article", { className: "card" },
    element("h2", {}, place, " ", element("span", { className: "hint" }, notes.filter(Boolean).join(" · "))),
    element("p", { className: "excerpt", dir: "auto" }, row.text), headline(offer));
}

function showMoreRows() {
  $("rows").append(...waiting.splice(0, ROWS_A_PAGE).map(rowCard));
  $("more-rows").hidden = !waiting.length;
  redraw();
}

// The order is the model's, so a row stays where it is while the editor corrects it.
function review() {
  offers = sheet.rows.map((row, i) => offerFor(row, sheet.results[i]));
  const rank = (i) => (sheet.rows[i].error ? -1 : offers[i].confidence);
  waiting = sheet.rows.flatMap((row, i) => (row.text || row.error ? [i] : [])).sort((a, b) => rank(a) - rank(b));
  showMoreRows();
}

function corrections() {
  return offers.flatMap((offer, row) => {
    const target = offer.source && acceptedFor(offer)?.target;
    if (!target || target === offer.headline) return [];
    return [{ row, text: offer.source, style: styleOf(sheet.rows[row]), headline: target, unmet: broken(target, sheet.controls) }];
  });
}

function summary() {
  const texts = offers.filter((offer) => offer.source), open = texts.filter((offer) => !acceptedFor(offer));
  const counts = {
    "corrected": corrections().length,
    "with no headline": open.filter((offer) => !offer.headline).length,
    "doubtful": open.filter((offer) => offer.headline && doubts(offer).length).length,
    "unreadable": sheet.rows.filter((row) => row.error).length,
  };
  const listed = Object.entries(counts).filter(([, count]) => count).map(([name, count]) => `${count} ${name}`);
  const style = sheet.style && ` in the style ${sheet.style}`;
  return `${[counted(texts.length, "text") + style, ...listed].join(", ")}. The least confident come first.`;
}

export function showSheet() {
  if (!sheet) return;
  const done = offers.length > 0;
  $("sheet-name").textContent = sheet.name;
  Object.assign($("progress"), { max: sheet.rows.length, value: sheet.results.length, hidden: done });
  const status = done ? summary() : `Written ${sheet.results.length} of ${counted(sheet.rows.length, "row")}.`;
  if ($("sheet-status").textContent !== status) $("sheet-status").textContent = status;
  $("titled").hidden = !done;
  $("resume").hidden = done || $("sheet-error").hidden;
  const isChanged = JSON.stringify(settings()) !== JSON.stringify({ style: sheet.style, controls: sheet.controls });
  fill($("rewrite"), isChanged ? "Write again with the new settings" : !$("sheet-error").hidden && "Start again");
  $("as-text").hidden = !sheet.pasted;
}

export async function reopenSheet() {
  const kept = await recallSheet(model.name);
  if (kept && !sheet) setSheet(kept);
}

$("titled").onclick = async () => {
  const own = sheet;
  offers.forEach(saveTyped);  // The file has what is on show, though it was not saved yet.
  const body = { ...upload(own), results: own.results.map((result) => result.stored), corrections: corrections() };
  fill($("sheet-error"), "");
  $("titled").disabled = true;
  try {
    download(own.titled_name, await model.sheet("file", body));
  } catch (error) {
    fill($("sheet-error"), error.message);
  }
  showSheet();
  $("titled").disabled = false;
};
$("as-text").onclick = () => {
  const { pasted } = sheet;
  setSheet(null);
  $("text").focus();
  if ($("text").value !== pasted) document.execCommand("insertText", false, pasted);  // As the paste would have.
};
$("rewrite").onclick = () => replaceSheet({ ...sheet, ...settings(), results: [] });
$("resume").onclick = write;
$("close").onclick = () => {
  replaceSheet(null);
  $("text").focus();
};
$("more-rows").onclick = showMoreRows;
$("dismiss").onclick = () => { $("refusal").hidden = true; };
document.addEventListener("work", showSheet);
