// Tables that a page saves. `rows` are objects of strings, and a missing cell is empty.

function csvText(columns, rows) {
  // The rule of `protect_cell`: a spreadsheet must not take a name for a formula.
  const protect = (text) => (/^'*[=+\-@\t\r]/.test(text) ? `'${text}` : text);
  const quote = (text) => (/[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const cell = (column, text) => (column.endsWith("_db") && /^-[\d.]+$/.test(text) ? text : protect(text));
  const lines = rows.map((row) => columns.map((column) => quote(cell(column, row[column] ?? ""))));
  // Without the byte order mark, Excel garbles accents.
  return `\ufeff${[columns, ...lines].map((cells) => cells.join(",")).join("\n")}\n`;
}

function download(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
