// Taking things away: the figures, a print, and the corrections of all the recordings' pages.

const CORRECTION_COLUMNS = ["file", "start", "end", "label", "status", "reviewed", "digest"];

function marksOf({ digest }) {
  try {
    return JSON.parse(localStorage.getItem(`soundscene:${digest}`))?.marks ?? [];
  } catch {
    return [];
  }
}

// What the browser keeps, and what it leaves of the corrections that this report was made with.
function correctionsOf(file) {
  const marks = marksOf(file);
  let applied = (file.stretches ?? [])
    .filter(({ reviewed }) => reviewed)
    .map(({ start, seconds, scene }) => ({ start, end: start + seconds, label: data.labels[scene] }));
  for (const mark of marks) {
    applied = applied
      .flatMap((span) => [
        { ...span, end: Math.min(span.end, mark.start) },
        { ...span, start: Math.max(span.start, mark.end) },
      ])
      .filter(({ start, end }) => end - start > 0.05);
  }
  return [...marks, ...applied]
    .sort((a, b) => a.start - b.start)
    .map(({ start, end, label }) => ({
      file: file.name,
      start: start.toFixed(3),
      end: end.toFixed(3),
      label: label ?? "",
      status: label === null ? "silent" : "ok",
      reviewed: "yes",
      digest: file.digest,
    }));
}

$("save-corrections")?.addEventListener("click", () => {
  const tables = data.files.map(correctionsOf).filter((rows) => rows.length);
  const [rows, name] = [tables.flat(), `${data.name}.reviewed.csv`];
  if (rows.length) download(name, csvText(CORRECTION_COLUMNS, rows));
  $("said").textContent = rows.length
    ? `${name} has ${counted(rows.length, "correction")} of ${counted(tables.length, "recording")}. ` +
      "To count them in this report, run the same command again with --reviewed and that file."
    : "This browser shows the report no corrections of these recordings, so nothing was saved. " +
      "Open a recording to review it, or save from its own page.";
});
$("save-figures").addEventListener("click", () => download(`${data.name}.figures.csv`, data.figures));
$("print").addEventListener("click", () => print());
