// The offline page's corrections as a table: out to a file, and in from one.

function saveCorrections() {
  if (!corrections.rows.some((row) => row.reviewed)) throw new Refusal("Nothing is reviewed yet, so there is nothing to save.");
  const rows = corrections.rows.map((row) => ({
    file: data.name,
    start: row.start.toFixed(3),
    end: row.end.toFixed(3),
    label: row.label ?? "",
    confidence: row.confidence?.toFixed(4),
    status: row.status,
    level_db: row.level_db?.toFixed(1),
    laeq_db: row.laeq_db?.toFixed(1),
    start_time: clockAt(row.start),
    end_time: clockAt(row.end),
    reviewed: row.reviewed ? "yes" : "",
    digest: data.digest,
  }));
  const name = `${data.stem}.reviewed.csv`;
  download(name, csvText(data.columns, rows));
  say(`Sent ${name} to the browser's downloads. Give it to soundscene train, or to timeline --reviewed.`);
}

// As objects, by heading. A spreadsheet may have changed the delimiter and the headings' case.
function csvRows(text) {
  const delimiter = /[,;\t]/.exec(text)?.[0] ?? ",";
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${delimiter}\\r\\n]*))(${delimiter}|\\r\\n?|\\n|$)`, "g");
  const lines = [[]];
  for (const [, quoted, plain, ending] of text.matchAll(cell)) {
    lines.at(-1).push((quoted?.replaceAll('""', '"') ?? plain).trim().replace(/^'(?='*[=+\-@])/, ""));
    if (ending !== delimiter) lines.push([]);
  }
  const [header, ...rows] = lines.filter((cells) => cells.some(Boolean));
  return rows.map((cells) => Object.fromEntries(header.map((heading, at) => [heading.toLowerCase(), cells[at] ?? ""])));
}

async function loadCorrections(file) {
  const rows = csvRows(await file.text());
  if (!["file", "start", "end", "label", "reviewed"].every((heading) => heading in (rows[0] ?? {}))) {
    throw new Refusal(`${file.name} is not a table of corrections: it needs file, start, end, label and reviewed.`);
  }
  // Recorders reuse names, so a name counts only in a row without a digest, and only if it is one file's.
  const named = rows.filter((row) => !row.digest && row.file.split(/[\\/]/).at(-1).normalize() === data.name.normalize());
  if (new Set(named.map((row) => row.file)).size > 1) throw new Refusal(`${file.name} has several files named ${data.name}. Keep the rows of this one.`);
  const own = [...named, ...rows.filter((row) => row.digest === data.digest)];
  if (!own.length) throw new Refusal(`${file.name} has no row for this recording.`);
  let marks = [];
  for (const row of own) {
    if (/^(|no?|-|0|false|falsch|faux|falso|onwaar|nein|nee|non)$/i.test(row.reviewed) || !(row.label || row.status === "silent")) continue;
    const [start, end] = [row.start || "0", row.end || `${data.seconds}`].map((text) => Number(text.replace(",", ".")));
    if (!(start >= 0 && start < Math.min(end, data.seconds))) {
      throw new Refusal(`${file.name} has a row from ${row.start} to ${row.end}, which is not in this recording. Give seconds.`);
    }
    const mark = { start, end: Math.min(end, data.seconds), label: row.label || null, reviewed: true };
    marks = [...outside(marks, [mark]), mark];
  }
  if (!marks.length) throw new Refusal(`${file.name} has no reviewed row for this recording.`);
  await corrections.replace(marks, marks);
  refresh(`Loaded ${counted(marks.length, "correction")} from ${file.name}.`);
}

button("save", saveCorrections);
key("ctrl+s", saveCorrections);
button("load", () => $("table-file").click());
$("table-file").addEventListener("change", async ({ target }) => {
  if (target.files.length) await act(() => loadCorrections(target.files[0]));
  target.value = "";
});
