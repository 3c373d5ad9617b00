// The panel that lists some stretches, and plays one.

const LISTED_AT_FIRST = 100;
const audio = $("audio");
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
  audio.hidden = $("no-sound").hidden = true;
}

async function play(stretch, row) {
  stop();
  const turn = (playing = { row, stretch, end: stretch.start + stretch.seconds });
  row.classList.add("playing");
  const url = await soundOf(stretch.file);
  if (playing !== turn) return;
  if (!url) return cannotPlay("The recordings are not with this report.");
  if (audio.getAttribute("src") !== url || audio.error) audio.src = url;
  audio.hidden = false;
  audio.currentTime = stretch.start;
  // A refusal is an interruption by the next click, or a fault that `error` reports.
  audio.play().catch(() => {});
}

// Where recordings lie far from the report, a script that is left out when sharing says where.
const folders = new Map();

async function soundOf({ sound, script }) {
  if (!script) return sound;
  if (!folders.has(script)) {
    const tag = Object.assign(element("script", ""), { src: script });
    const loaded = new Promise((resolve) => {
      tag.addEventListener("load", () => resolve(globalThis.audioFolder));
      tag.addEventListener("error", () => resolve(null));
    });
    folders.set(script, loaded);
    document.head.append(tag);
  }
  const folder = await folders.get(script);
  return folder && folder + sound;
}

function cannotPlay(cause) {
  $("no-sound").textContent = `${playing.stretch.file.name} cannot be played. ${cause}`;
  $("no-sound").hidden = false;
  audio.hidden = true;
}

audio.addEventListener("error", () => {
  if (playing) cannotPlay("It is no longer where it was, or this browser does not know its format.");
});
audio.addEventListener("timeupdate", () => {
  if (!playing || audio.paused || audio.currentTime < playing.end) return;
  audio.pause();
  playing.end = Infinity; // Play goes on from here.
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
