// The sound, and a plain word where the browser cannot play it.

const audio = $("audio");
let stopAt = Infinity;

function seek(seconds) {
  audio.currentTime = seconds;
  showPosition(seconds);
}

function play(from, until = Infinity) {
  stopAt = until;
  seek(from);
  // A refusal is an interruption by the next click, or a fault that the notice already shows.
  audio.play().catch(() => {});
}

function togglePlaying() {
  if (audio.paused) play(viewer.position < data.seconds - 0.1 ? viewer.position : 0);
  else audio.pause();
}

function showPosition(seconds) {
  const until = viewer.from + viewer.span;
  if (viewer.position <= until && seconds > until && seconds < until + 1) viewer.show(seconds);
  viewer.position = seconds;
  $("position").textContent = `${elapsed(seconds)} / ${elapsed(Math.round(data.seconds))}`;
  viewer.redraw();
}

function cannotPlay(cause) {
  $("no-sound-cause").textContent = cause;
  $("no-sound").hidden = false;
  audio.pause();
}

function checkSound() {
  const lengthDiffers = Math.abs(audio.duration - data.seconds) > Math.max(2, data.seconds / 100);
  if (audio.error || (audio.networkState === audio.NETWORK_NO_SOURCE && audio.currentSrc)) {
    cannotPlay(`It does not know the format, or the file is no longer at ${data.file}.`);
  } else if (Number.isFinite(audio.duration) && lengthDiffers) {
    cannotPlay(`It finds ${elapsed(audio.duration)} of sound, not ${elapsed(data.seconds)}.`);
  } else {
    $("no-sound").hidden = true;
  }
}

audio.addEventListener("timeupdate", () => {
  if (audio.paused) return;
  showPosition(Math.min(audio.currentTime, stopAt));
  if (audio.currentTime >= stopAt) audio.pause();
});
for (const event of ["play", "pause"]) {
  audio.addEventListener(event, () => {
    $("play").classList.toggle("playing", !audio.paused);
    $("play").ariaLabel = audio.paused ? "Play" : "Pause";
  });
}
audio.addEventListener("loadedmetadata", checkSound);
audio.addEventListener("error", checkSound);
// The element knows that it has no source left only after the last one's error has passed.
audio.lastElementChild.addEventListener("error", () => setTimeout(checkSound));
$("choose").addEventListener("change", ({ target }) => {
  if (target.files.length) audio.src = URL.createObjectURL(target.files[0]);
});
checkSound();
