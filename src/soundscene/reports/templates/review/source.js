// Where the recording's sound comes from, and a plain word where there is none.

let soundless = false;

function withoutSound(what, cause) {
  soundless = true;
  $("no-sound-what").textContent = what;
  $("no-sound-cause").textContent = cause;
  $("no-sound").hidden = false;
  audio.pause();
}

function checkSound() {
  const lengthDiffers = Math.abs(audio.duration - data.seconds) > Math.max(2, data.seconds / 100);
  // A file that is not there has the same code as one that is not understood, but other words.
  if (audio.error && !/MEDIA_ELEMENT_ERROR|404|failed to open/i.test(audio.error.message)) {
    const way = "Make a copy that plays, with: ffmpeg -i RECORDING copy.flac";
    withoutSound(`This browser cannot play ${data.name}.`, `It does not know the format. ${way}`);
  } else if (audio.error) {
    const cause = data.api ? "The app has stopped, or the file is gone." : "It has been moved, or did not come with this page.";
    withoutSound(`${data.name} was not found.`, cause);
  } else if (Number.isFinite(audio.duration) && lengthDiffers) {
    const cause = `It finds ${elapsed(audio.duration)} of sound, not ${elapsed(data.seconds)}.`;
    withoutSound(`This browser plays ${data.name} out of step.`, cause);
  } else {
    soundless = false;
    $("no-sound").hidden = true;
  }
}

audio.addEventListener("loadedmetadata", checkSound);
audio.addEventListener("error", checkSound);
$("choose").addEventListener("change", ({ target }) => {
  if (target.files.length) audio.src = URL.createObjectURL(target.files[0]);
});
if (data.belowAudioFolder && globalThis.audioFolder) audio.src = audioFolder + data.belowAudioFolder;
if (audio.error || audio.readyState) checkSound();
else if (!audio.src) withoutSound("This page holds no sound.", "");
