// The panel that lists some stretches, and plays one.

const LISTED_AT_FIRST = 100;
const QUIET_GAIN = 3;
let [opener, playing] = [null, null];

function find(from, title, found, first = null) {
  opener?.classList.remove("chosen");
  (opener = from).classList.add("chosen");
  stop();
  $("found").textContent = title;
  $("found-facts").textContent = `${counted(found.length, "stretch", "stretches")}, ${duration(totalSeconds(found))} in all`;
  $("finder").hidden = false;
  const at = Math.max(found.indexOf(first), 0);
  const row = showInParts($("stretches"), found, stretchRow, at + LISTED_AT_FIRST)[at];
  $("stretches").scrollTop = 0;
  (row?.querySelector("button, a") ?? $("found")).focus();
  from.scrollIntoView({ block: "nearest" });
  if (first?.file.sound) play(first, row);
}

function closeFinder() {
  stop();
  $("finder").hidden = true;
  opener?.classList.remove("chosen");
  opener?.focus();
  showScene(null);
}

function stretchRow(stretch) {
  const { file, site, scene, start, time, laeq } = stretch;
  const code = document.querySelector(`.code.s${scene}`).cloneNode(true);
  const besides = [data.sites.length > 1 && data.sites[site], stretch.reviewed && "✓ checked", stretch.tags];
  const face = element(
    file.sound ? "button" : "div",
    "",
    element("span", "when name", time ? clockText(time) : `${file.name}, at ${duration(start)}`),
    element("span", "what name", code, data.scenes[scene]),
    element("span", "figure", duration(stretch.seconds)),
    element("span", "figure", laeq === null ? "" : `${laeq.toFixed(1).replace("-", "−")} ${data.units[site]}`),
    element("span", "besides name muted", besides.filter(Boolean).join(" · ")),
  );
  face.title = [file.name, stretch.tags].filter(Boolean).join("\n");
  const row = element("div", "stretch", face);
  if (file.page) row.append(link("", "Open", `${file.page}#t=${start}`));
  if (file.sound) {
    face.addEventListener("click", () => (playing?.row === row && !audio.paused ? audio.pause() : play(stretch, row)));
  }
  return row;
}

function stop() {
  audio.pause();
  playing?.row.classList.remove("playing");
  playing = null;
  audio.hidden = $("no-sound").hidden = $("chooser").hidden = true;
}

async function play(stretch, row) {
  stop();
  const turn = (playing = { row, stretch, end: Infinity });
  row.classList.add("playing");
  const [url, start] = await soundOf(stretch);
  if (playing !== turn) return;
  if (!url) return cannotPlay(amplifier ? "It is not in the folder that you chose, or is there twice." : "The recordings are not with this report.");
  if (audio.getAttribute("src") !== url || audio.error) audio.src = url;
  audio.hidden = false;
  audio.currentTime = start;
  turn.end = start + stretch.seconds;
  if (stretch.gain >= QUIET_GAIN && !amplifier) offerFolder("This is quiet. To have it turned up:");
  // A refusal is an interruption by the next click, or a fault that `error` reports.
  audio.play().catch(() => {});
}

function cannotPlay(cause) {
  $("no-sound").textContent = `${playing.stretch.file.name} cannot be played. ${cause}`;
  $("no-sound").hidden = false;
  audio.hidden = true;
  offerFolder("If you have the recordings:");
}

function offerFolder(why) {
  $("chooser-why").textContent = why;
  $("chooser").hidden = data.api;
}

audio.addEventListener("error", () => {
  if (playing) cannotPlay("It is no longer where it was, or this browser does not know its format.");
});
audio.addEventListener("timeupdate", () => {
  if (!playing || audio.paused || audio.currentTime < playing.end) return;
  audio.pause();
  playing.end = Infinity; // Play goes on from here.
});
$("choose").addEventListener("click", () => $("folder").click());
$("folder").addEventListener("change", ({ target }) => {
  if (!target.files.length) return;
  useFiles(target.files);
  if (playing) play(playing.stretch, playing.row);
});
$("close").addEventListener("click", closeFinder);
$("stretches").addEventListener("keydown", (event) => {
  const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const next = side && event.target.closest(".stretch, .more")?.[side];
  if (!next) return;
  event.preventDefault();
  (next.querySelector("button, a") ?? next).focus();
});
addEventListener("keydown", ({ key }) => key === "Escape" && !$("finder").hidden && closeFinder());
