// Telling rows that were copied from a spreadsheet from one text, and making a file of them.
const CELL = /("(?:[^"]|"")*"(?=[\t\n]|$)|[^\t\n]*)(\t|\n|$)/gy;
const LIST_MARK = /^\s*(?:[-–•*·]|\(?\w{1,3}[.)])?\s*$/;
const MOST_WORDS_IN_A_NAME = 3;

// A spreadsheet parts cells with tabs, and quotes a cell that has a line end or a tab in it.
function cells(text) {
  const rows = [[]];
  for (const [, cell, end] of text.replace(/\r\n?/g, "\n").replace(/\n+$/, "").matchAll(CELL)) {
    const isQuoted = /^"(?:[^"]|"")*"$/.test(cell) && /[\t\n]|""/.test(cell);
    rows.at(-1).push(isQuoted ? cell.slice(1, -1).replaceAll('""', '"') : cell);
    if (!end) break;
    if (end === "\n") rows.push([]);
  }
  return rows;
}

// Gives the rows on the clipboard, or nothing if it holds prose.
export function pastedRows(clipboard) {
  const rows = cells(clipboard.getData("text/plain")), html = clipboard.getData("text/html");
  const filled = rows.filter((row) => row.some((cell) => cell.trim()));
  if (filled.length < 2 || filled.some((row) => row.length !== filled[0].length)) return undefined;
  // Paragraphs that are indented or numbered with a tab have only one column of words.
  const hasColumns = filled[0].filter((_, column) => filled.some((row) => !LIST_MARK.test(row[column]))).length > 1;
  const outsideTable = html.replace(/<(head|style|table)\b.*<\/\1>/gis, "").replace(/<[^>]*>/g, "");
  return hasColumns || (/<table\b/i.test(html) && !outsideTable.trim()) ? rows : undefined;
}

export const lines = (text) => text.split(/\r?\n/).filter((line) => line.trim()).map((line) => [line]);

// Gives a CSV file, and the name of its column of texts, which is the one with the most in it.
export function asFile(rows) {
  const width = Math.max(...rows.map((row) => row.length));
  const sizes = Array.from({ length: width }, (_, column) => rows.reduce((sum, row) => sum + (row[column] ?? "").length, 0));
  const column = sizes.indexOf(Math.max(...sizes));
  const first = rows[0][column]?.trim();
  const hasHeader = first && first.length < 30 && first.split(/\s+/).length <= MOST_WORDS_IN_A_NAME;
  const names = hasHeader ? rows[0] : sizes.map((_, i) => (i === column ? "text" : `column ${i + 1}`));
  const line = (row) => `${row.map((cell) => `"${cell.replaceAll('"', '""')}"`).join()}\r\n`;
  const file = new File([names, ...rows.slice(hasHeader ? 1 : 0)].map(line), "pasted.csv");
  return { file, fields: { source_field: names[column].trim() } };
}
