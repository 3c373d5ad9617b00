// A click on a mistake's spectrogram plays it, and stops any other.

for (const figure of document.querySelectorAll("figure:has(audio)")) {
  const audio = figure.querySelector("audio");
  figure.querySelector("button").addEventListener("click", () => {
    const wasPaused = audio.paused;
    for (const each of document.querySelectorAll("audio")) each.pause();
    // The only refusal is an interruption by the next click.
    if (wasPaused) audio.play().catch(() => {});
  });
  for (const event of ["play", "pause", "timeupdate"]) {
    audio.addEventListener(event, () => {
      figure.classList.toggle("playing", !audio.paused);
      figure.style.setProperty("--played", audio.currentTime / audio.duration || 0);
    });
  }
}
