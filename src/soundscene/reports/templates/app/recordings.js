// The list of a project's recordings, a page at a time.

const PAGE = 100;
let shown = PAGE;

function rowOf({ name, digest, seconds, runs, answers, note }) {
  if (note) return element("div", "recording", element("span", "name", name), element("span", "notice", note));
  const link = Object.assign(element("a", "name", name), { href: address(`recording/${digest}`), title: name });
  const pieces = runs.map(([scene, windows]) => {
    const piece = Object.assign(element("i", ""), { title: scene ?? "" });
    Object.assign(piece.style, { flex: windows, background: scene === null ? "var(--sunken)" : colourOf(scene) });
    return piece;
  });
  const said = element("span", "figure muted", answers ? counted(answers, "answer") : "");
  return element("div", "recording", link, element("span", "figure muted", elapsed(seconds)), element("span", "strip", ...pieces), said);
}

function showRecordings() {
  const wanted = $("filter").value.trim().toLowerCase();
  const has = (text) => text?.toLowerCase().includes(wanted);
  const matching = data.recordings.filter(({ name, runs }) => has(name) || runs?.some(([scene]) => has(scene)));
  $("count").textContent = counted(matching.length, "recording");
  $("recordings").replaceChildren(...matching.slice(0, shown).map(rowOf));
  $("show-more").hidden = matching.length <= shown;
}

$("legend").replaceChildren(...data.palette.map((scene) => element("span", "", swatch(scene), scene)));
$("filter").addEventListener("input", showRecordings);
$("show-more").addEventListener("click", () => ((shown += 5 * PAGE), showRecordings()));
showRecordings();
